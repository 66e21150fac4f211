import type { Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";

const MESSAGE_CONTENT = 1 << 15;
const PRIVILEGED_OTHERS = (1 << 1) | (1 << 8);

interface Bot {
  token: string;
  user: { id: string };
  mayReadContent: boolean;
  guild(): { id: string };
}

/** Discord's gateway for one bot. Only a resumed session gets what was dispatched while it was away. */
export function serveGateway(server: Server, url: string, bot: Bot) {
  const sockets = new WebSocketServer({ server });
  let session: { id: string; sent: string[]; socket?: WebSocket } | undefined;

  const gateway = {
    identifies: 0,
    resumes: 0,
    intents: 0,
    isConnected: () => session?.socket?.readyState === 1,
    hasContentIntent: () => (gateway.intents & MESSAGE_CONTENT) !== 0,

    dispatch(t: string, d: unknown) {
      if (!session) return;
      const packet = JSON.stringify({ op: 0, t, s: session.sent.length + 1, d });
      session.sent.push(packet);
      if (gateway.isConnected()) session.socket?.send(packet);
    },

    disconnect({ canResume = true } = {}) {
      for (const socket of sockets.clients) socket.terminate();
      if (!canResume) session = undefined;
    },
  };

  function identify(socket: WebSocket, { intents }: any) {
    if (intents & (PRIVILEGED_OTHERS | (bot.mayReadContent ? 0 : MESSAGE_CONTENT))) return socket.close(4014);
    gateway.identifies++;
    gateway.intents = intents;
    session = { id: `session-${gateway.identifies}`, sent: [], socket };
    gateway.dispatch("READY", {
      v: 10,
      user: bot.user,
      session_id: session.id,
      resume_gateway_url: url,
      application: { id: bot.user.id, flags: 0 },
      guilds: [{ id: bot.guild().id, unavailable: true }],
    });
    gateway.dispatch("GUILD_CREATE", bot.guild());
  }

  function resume(socket: WebSocket, { session_id, seq }: any) {
    if (!session || session.id !== session_id) return socket.send(JSON.stringify({ op: 9, d: false }));
    gateway.resumes++;
    session.socket = socket;
    for (const packet of session.sent.slice(seq)) socket.send(packet);
    gateway.dispatch("RESUMED", {});
  }

  sockets.on("connection", (socket) => {
    socket.on("error", () => {});
    socket.on("close", (code) => {
      if (code === 1000 && session?.socket === socket) session = undefined;
    });
    socket.on("message", (data) => {
      const { op, d } = JSON.parse(String(data));
      if (op === 1) socket.send(JSON.stringify({ op: 11 }));
      else if (d.token !== bot.token) socket.close(4004);
      else if (op === 2) identify(socket, d);
      else if (op === 6) resume(socket, d);
    });
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 41_250 } }));
  });
  return gateway;
}
