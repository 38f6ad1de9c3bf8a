"""What the API says about freeing the disk."""

from pydantic import BaseModel, Field


class GcView(BaseModel):
    dry_run: bool = Field(description="Whether this is a preview, and nothing was removed")
    jobs: int = Field(description="Jobs that no experiment needs")
    artifacts: int = Field(description="Folders in the store: those jobs' own, and strays")
    bytes: int = Field(description="The size of those folders")
