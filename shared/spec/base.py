"""The base class and the field types that the parts of a spec share."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    StringConstraints,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError

MAX_SAMPLES = 200_000
HUMAN = "human"
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _name_the_known_keys(cls, value: Any) -> Any:
        for key in value if isinstance(value, dict) else ():
            if key not in cls.model_fields:
                close = get_close_matches(str(key)[:100], cls.model_fields, n=1)
                fix = (
                    f"did you mean `{close[0]}`?"
                    if close
                    else f"the keys here are {', '.join(cls.model_fields)}"
                )
                raise PydanticCustomError("unknown_key", f"unknown key; {fix}", {"key": str(key)[:100]})
        return value

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        return _with_standard_bounds(handler(core))


def _with_standard_bounds(schema: Any) -> Any:
    """After a validator, pydantic writes a bound under its own name, which no JSON Schema tool knows."""
    if isinstance(schema, dict):
        return {_BOUNDS.get(key, key): _with_standard_bounds(value) for key, value in schema.items()}
    return list(map(_with_standard_bounds, schema)) if isinstance(schema, list) else schema


def _refuse_bool(value: Any) -> Any:
    # YAML reads `no` and `off` as false, which pydantic would take for 0.
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Integer = Annotated[int, BeforeValidator(_refuse_bool)]
Number = Annotated[float, BeforeValidator(_refuse_bool)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
Seed = Annotated[Integer, Field(ge=0, lt=2**32)]
Samples = Annotated[Integer, Field(ge=10, le=MAX_SAMPLES)]
Epochs = Annotated[Integer, Field(ge=1, le=100)]
BatchSize = Annotated[Integer, Field(ge=1, le=4096)]
LearningRate = Annotated[Number, Field(gt=0, le=1)]
Split = Literal["train", "dev", "test"]
Dtype = Literal["auto", "float32", "bfloat16", "float16"]
SPLITS: tuple[Split, ...] = ("train", "dev", "test")
DEV_NAMES = ("dev", "val", "valid", "validation")  # what data sets call their dev split
