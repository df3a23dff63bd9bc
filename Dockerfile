FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/evalgauge UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /src
# Dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra postgres --no-install-project
COPY README.md ./
COPY client client
COPY service service
RUN uv sync --frozen --no-dev --extra postgres --no-editable

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --no-create-home evalgauge && install -d -o evalgauge -g evalgauge /data
COPY --from=build /opt/evalgauge /opt/evalgauge
# On this address the server starts only with tokens, mutual TLS or EVALGAUGE_ALLOW_UNAUTHENTICATED=1.
ENV PATH=/opt/evalgauge/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    EVALGAUGE_HOST=0.0.0.0 \
    EVALGAUGE_PORT=50051 \
    EVALGAUGE_METRICS_PORT=9464 \
    EVALGAUGE_DATA_DIR=/data
USER 10001:10001
VOLUME /data
EXPOSE 50051 9464
HEALTHCHECK --interval=15s --timeout=10s --start-period=24h CMD ["evalgauge", "health"]
ENTRYPOINT ["evalgauge"]
CMD ["serve"]
