# Serves a file of the default model, without torch. It has never been built: see docs/platforms.md.
#
#   docker build -t textgraph .
#   docker run -p 8000:8000 -e TEXTGRAPH_TOKEN -v "$PWD/model.safetensors:/model.safetensors:ro" textgraph

FROM python:3.12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends g++
COPY . /source
RUN /source/serving/install /opt/textgraph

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
