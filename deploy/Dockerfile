# From the checkout's root: docker build -f deploy/Dockerfile -t streamdeid .
FROM python:3.11-slim-bookworm

WORKDIR /app
COPY LICENSE README.md pyproject.toml requirements.lock ./
COPY bin bin
COPY configs configs
COPY streamdeid streamdeid
# The first command installs what the lock names, with PyTorch's CPU build.
RUN chmod -R a+rX . \
    && { bin/streamdeid --version || { cat .venv/install.log; exit 1; }; } \
    && install -d -o 65532 -g 65532 -m 750 /var/lib/streamdeid /var/cache/streamdeid

ENV PATH=/app/.venv/bin:$PATH XDG_CACHE_HOME=/var/cache/streamdeid
WORKDIR /var/lib/streamdeid
USER 65532:65532
# Healthy means that every camera is.
HEALTHCHECK --start-period=2m CMD ["python", "-c", "from http.client import HTTPConnection; relay = HTTPConnection('127.0.0.1:9464'); relay.request('GET', '/health'); raise SystemExit(relay.getresponse().status != 200)"]
ENTRYPOINT ["streamdeid"]
CMD ["run", "/etc/streamdeid/cameras.toml", "--metrics", "127.0.0.1:9464"]
