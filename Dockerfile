FROM python:3.13-slim AS build
RUN python -m venv /opt/basketstream
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN /opt/basketstream/bin/pip install --no-cache-dir '/source[avro,serve]'

FROM python:3.13-slim
COPY --from=build /opt/basketstream /opt/basketstream
# Numba reuses compiled kernels only on the kind of processor that they were compiled for.
ENV PATH=/opt/basketstream/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/basketstream \
    NUMBA_CPU_NAME=generic
RUN useradd --uid 10001 --gid 0 --create-home basketstream \
    && install -d -o basketstream -g 0 -m 775 "$NUMBA_CACHE_DIR"
USER 10001
WORKDIR /home/basketstream
# Group 0 may write there, for platforms that run an image under a user id of their own choosing.
RUN umask 002 \
    && python -c "from basketstream.model import warm_up; from basketstream.options.mining import FeedOptions; \
warm_up(FeedOptions(negative_interest=0.1))" \
    && python -c "import basketstream as bs; bs.Miner(window=1).push([['a']]); \
bs.mine_itemsets([list('abcde')], min_count=1)"
ENTRYPOINT ["basketstream"]
CMD ["--help"]
