FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/daicho \
    && /opt/daicho/bin/pip install --quiet --no-cache-dir --prefer-binary --constraint /source/requirements.lock /source

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /var/lib/daicho --shell /usr/sbin/nologin daicho
COPY --from=build /opt/daicho /opt/daicho
# The embedder is downloaded at the first start, and kept beside the data.
ENV PATH=/opt/daicho/bin:$PATH \
    DAICHO_DATA=/var/lib/daicho/data \
    DAICHO_HOST=0.0.0.0 \
    DAICHO_PORT=8420 \
    HF_HOME=/var/lib/daicho/models
USER 10001
WORKDIR /var/lib/daicho
VOLUME /var/lib/daicho
EXPOSE 8420
HEALTHCHECK --interval=10s --timeout=15s --start-period=5m \
    CMD ["python", "-c", "import http.client, os, sys; node = http.client.HTTPConnection('127.0.0.1', int(os.environ['DAICHO_PORT'])); node.request('GET', '/readyz'); sys.exit(node.getresponse().status != 200)"]
ENTRYPOINT ["daicho"]
CMD ["serve"]
