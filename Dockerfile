# The API, the migration, and workers without a GPU.
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0 && python -m venv /opt/accgap
ENV VIRTUAL_ENV=/opt/accgap UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /source
# The dependencies come first, so that a change of code does not install them again.
COPY pyproject.toml constraints/dev.txt ./
RUN uv pip install --torch-backend cpu --constraints dev.txt --requirements pyproject.toml
COPY . .
RUN uv pip install --no-deps .

FROM python:3.11-slim-bookworm
# Both images use this id, as they share volumes. A new volume takes its folder's owner.
RUN useradd --uid 10001 --create-home accgap && install -d -o accgap -g accgap /artifacts /home/accgap/.cache
COPY --from=build /opt/accgap /opt/accgap
ENV PATH=/opt/accgap/bin:$PATH
USER 10001
WORKDIR /home/accgap
EXPOSE 8000
CMD ["accgap", "api", "--host", "0.0.0.0"]
