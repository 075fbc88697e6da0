# Serves a model file. This recipe has never been built: see docs/platforms.md.
#
#   docker build --build-arg TORCH_INDEX=URL -t textgraph .
#   docker run -p 8000:8000 -e TEXTGRAPH_TOKEN -v "$PWD/model.safetensors:/model.safetensors:ro" textgraph
#
# URL is the index that PyTorch's installation page gives for Pip and CPU. Without it, torch
# brings several gigabytes of CUDA libraries.

FROM python:3.12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends g++
RUN python -m venv /opt/textgraph
ARG TORCH_INDEX
RUN /opt/textgraph/bin/pip install --no-cache-dir torch ${TORCH_INDEX:+--index-url $TORCH_INDEX}
COPY . /source
RUN /opt/textgraph/bin/pip install --no-cache-dir "/source[serve,parquet]"

FROM python:3.12-slim
COPY --from=build /opt/textgraph /opt/textgraph
ENV PATH=/opt/textgraph/bin:$PATH
RUN useradd --create-home --uid 10001 textgraph
USER textgraph
WORKDIR /home/textgraph
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["textgraph"]
CMD ["serve", "/model.safetensors", "--host", "0.0.0.0"]
