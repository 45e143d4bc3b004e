# The full image has the compilers that better-sqlite3 needs where it has no prebuilt binary.
FROM node:22-bookworm AS build
WORKDIR /opt/countersign
COPY . .
# `npm ci` builds the package too. The peers are listed as dev dependencies, so they are moved before the rest go.
RUN npm ci \
 && node -e 'const p = require("./package.json"); \
      Object.assign(p.dependencies, p.peerDependencies); \
      delete p.devDependencies; \
      require("fs").writeFileSync("package.json", JSON.stringify(p, null, 2))' \
 && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
ENV NODE_ENV=production
COPY --from=build /opt/countersign/package.json /opt/countersign/plan.schema.json /opt/countersign/
COPY --from=build /opt/countersign/node_modules /opt/countersign/node_modules
COPY --from=build /opt/countersign/dist /opt/countersign/dist
# The links let a config file anywhere in the container import "countersign" and "zod".
RUN mkdir /node_modules /app /workspace \
 && ln -s /opt/countersign /node_modules/countersign \
 && ln -s /opt/countersign/node_modules/zod /node_modules/zod \
 && chown node:node /app /workspace
USER node
WORKDIR /app
EXPOSE 8787
ENTRYPOINT ["node", "/opt/countersign/dist/cli/main.js", "--workspace", "/workspace"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8787"]
