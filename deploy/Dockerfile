# From the repository's root: docker build -f deploy/Dockerfile -t facesieve .
FROM python:3.13-slim AS build
RUN python -m venv /opt/facesieve
COPY . /src
RUN /opt/facesieve/bin/pip install --no-cache-dir --constraint /src/constraints.txt /src

FROM python:3.13-slim
COPY --from=build /opt/facesieve /opt/facesieve
# The install belongs to root, and Numba reads only from a cache that it could also write to.
ENV PATH=/opt/facesieve/bin:$PATH NUMBA_CACHE_DIR=/var/cache/facesieve
RUN useradd --uid 10001 --user-group facesieve \
    && install -d -o facesieve -g facesieve -m 700 /data /var/cache/facesieve
USER 10001:10001
WORKDIR /data

# Compiled for the CPU that builds the image. On another kind, Numba compiles again at the start.
COPY --chown=10001:10001 deploy/compile_kernels.py /tmp/
RUN python /tmp/compile_kernels.py

EXPOSE 9470
ENTRYPOINT ["facesieve"]
CMD ["--help"]
