FROM python:3.11-slim AS build
RUN python -m venv /opt/ninthcell
WORKDIR /source
COPY requirements.txt .
RUN /opt/ninthcell/bin/pip install --no-cache-dir --no-deps -r requirements.txt
COPY . .
RUN /opt/ninthcell/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 1000 --create-home ninthcell && install -d -o ninthcell -m 700 /data
COPY --from=build /opt/ninthcell /opt/ninthcell
# Numba caches compiled code beside the source unless told otherwise, and that is read-only here.
ENV PATH=/opt/ninthcell/bin:$PATH NINTHCELL_DATA=/data NUMBA_CACHE_DIR=/data/numba PYTHONUNBUFFERED=1
USER ninthcell
WORKDIR /home/ninthcell
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["ninthcell"]
CMD ["serve", "--host", "0.0.0.0"]
