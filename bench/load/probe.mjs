// Loaded into the bot, where it reports the size of the heap when asked.
process.on("message", () => process.send(process.memoryUsage().heapUsed));
process.channel?.unref();
