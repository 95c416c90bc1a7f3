// Loaded before each agent that is a Node script, so that its next start skips compiling.
// NODE_COMPILE_CACHE would do the same, but also for every program that the agent runs.
const { enableCompileCache } = require("node:module");
if (process.env.HOME) enableCompileCache?.(`${process.env.HOME}/.cache/imagekit/node`);
