// @ts-check
// Runs oidc-provider, a certified OpenID provider, on loopback for one test.
// It prints its issuer, then reads its Settings as a line of JSON, and ends with its input.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

/**
 * @typedef {object} Settings
 * @property {string} clientID
 * @property {string} clientSecret
 * @property {string} callback
 * @property {boolean} userInfo Whether claims are only at UserInfo, or only in the ID token.
 * @property {Record<string, {sub: string}>} logins The claims that each login name has.
 */

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
// Another host name makes the way back cross-site, as it is in earnest.
const issuer = `http://localhost:${port}`;
console.log(issuer);

const input = createInterface(process.stdin).on("close", () => process.exit());
/** @type {Settings} */
const settings = JSON.parse((await once(input, "line"))[0]);
/** @type {Map<string, {sub: string}>} */
const people = new Map();

const provider = new Provider(issuer, {
  clients: [{ client_id: settings.clientID, client_secret: settings.clientSecret, redirect_uris: [settings.callback] }],
  claims: { profile: ["name"], email: ["email", "email_verified"], groups: ["groups"] },
  cookies: { keys: [randomUUID()] },
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  // The pages that it comes with load a font from another host.
  features: { devInteractions: { enabled: false }, userinfo: { enabled: settings.userInfo } },
  findAccount: (/** @type {unknown} */ _, /** @type {string} */ sub) => ({ accountId: sub, claims: () => people.get(sub) }),
});

/**
 * Asks for a login name, and consents to all that the client wants.
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
async function interact(request, response) {
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    response.end('<!doctype html><link rel="icon" href="data:,"><form method="post"><input id="login" name="login"><button id="go">Go</button></form>');
    return;
  }
  const { params } = await provider.interactionDetails(request, response);
  const person = settings.logins[new URLSearchParams(await text(request)).get("login") ?? ""];
  people.set(person.sub, person);
  const grant = new provider.Grant({ accountId: person.sub, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId: person.sub }, consent: { grantId: await grant.save() } });
}

const endpoints = provider.callback();
server.on("request", (request, response) => (request.url?.startsWith("/interaction/") ? interact : endpoints)(request, response));
console.log("ready");
