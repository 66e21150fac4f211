# From the repository's root: docker build -f deploy/Dockerfile -t mull .

FROM node:26-slim AS build
WORKDIR /source
COPY . .
RUN npm ci \
 && npm prune --omit=dev --ignore-scripts \
 && mkdir /opt/mull \
 && mv package.json node_modules dist skills workspace docs evals /opt/mull/

FROM node:26-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates git python3 tini \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o node -g node -m 700 /data \
 && ln -s /opt/mull/dist/mull.js /usr/local/bin/mull
COPY --from=build /opt/mull /opt/mull

ENV MULL_HOME=/data MULL_HOST=0.0.0.0
USER node
WORKDIR /data
VOLUME /data
EXPOSE 6855
HEALTHCHECK --interval=1m --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.MULL_PORT || 6855}/healthz`).then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "mull"]
CMD ["start"]
