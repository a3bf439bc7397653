FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/tmp/constraints.txt
COPY constraints.txt /tmp/
# Build with EXTRAS=mysql,torch for what needs PyTorch. Its CPU build comes first, to leave out several GB of CUDA.
ARG EXTRAS=mysql
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN case "$EXTRAS" in *torch* | *pages*) pip install --no-deps --index-url "$TORCH_INDEX" torch ;; esac

COPY . /tmp/lastro
RUN pip install "/tmp/lastro[$EXTRAS]" \
    && useradd --create-home --uid 1000 lastro \
    && install --directory --owner lastro --group lastro /data /models

USER 1000
WORKDIR /home/lastro
ENV LASTRO_HOME=/data LASTRO_CACHE=/models/lastro HF_HOME=/models/huggingface
VOLUME ["/data", "/models"]

EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["lastro"]
# This address is refused unless LASTRO_API_KEYS is set.
CMD ["serve", "--host", "0.0.0.0"]
