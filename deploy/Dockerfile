# From the project's root: docker build -f deploy/Dockerfile -t basiltamer .
# The image holds ale-py and its Atari ROMs. ale-py is under the GPL-2.0, which binds whoever passes
# the image on.
FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/basil/bin:$PATH
WORKDIR /source
COPY constraints.txt ./
# The usual torch brings gigabytes of CUDA.
RUN python -m venv /opt/basil \
    && pip install -c constraints.txt --index-url https://download.pytorch.org/whl/cpu torch
COPY . .
RUN pip install -c constraints.txt .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home basil
COPY --from=build /opt/basil /opt/basil
# All that it writes goes to /tmp.
ENV PATH=/opt/basil/bin:$PATH HOME=/tmp BASIL_TOKEN_FILE=/tmp/admin-token
WORKDIR /studies
USER 10001
EXPOSE 7450 7451 9100
ENTRYPOINT ["basil"]
CMD ["--help"]
