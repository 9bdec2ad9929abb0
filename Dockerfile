# Two images: `serve` (the default), which has no torch, and `train`.

ARG BASE=python:3.14-slim
FROM $BASE AS base
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 ORT_DISABLE_TELEMETRY=1
WORKDIR /app

FROM base AS wheel
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .

# Apart from the source, so that an edit installs no dependency again.
FROM base AS dependencies
COPY pyproject.toml constraints.txt docker/requirements.py ./
RUN python -m venv /opt/venv && python requirements.py > requirements.txt \
    && /opt/venv/bin/pip install -c constraints.txt -r requirements.txt

FROM dependencies AS dependencies-with-torch
# pip's own index, which an empty TORCH_INDEX means, brings gigabytes of CUDA on Linux. The second
# step adds what torch needs.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install -c constraints.txt --no-deps ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch \
    && pip install -c constraints.txt torch

FROM base AS runtime
RUN useradd --uid 10001 --create-home maywant \
    && install -d -o maywant -m 700 /state && install -d /data
ENV MAYWANT_HOME=/state/home
COPY --chown=maywant docker/stack.py docker/health.py docker/

FROM runtime AS train
COPY --from=dependencies-with-torch /opt/venv /opt/venv
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001
CMD ["maywant", "train", "/data"]

FROM runtime AS serve
COPY --from=dependencies /opt/venv /opt/venv
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001
# A container's own loopback cannot be published; `docker run -p` decides who can connect.
ENV MAYWANT_HOST=0.0.0.0 MAYWANT_PORT=8000
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s CMD ["python", "docker/health.py", "/readyz"]
CMD ["maywant", "serve"]
