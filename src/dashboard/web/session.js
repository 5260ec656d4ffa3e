// Who the user is: signing in and out, the token on each request, and where a tenant lands.
//
// A change of user reloads the page, so that nothing of the last one's stays in memory.

import { byId, h } from "./dom.js";
import { amend, current } from "./route.js";
import { state } from "./states.js";

/** @import { Child } from "./types.js" */

const RETRY_MS = 2000;

/**
 * How the server lets people in: freely, by the address that it printed, by a token that they
 * paste, or through a proxy that adds one.
 * @type {"none" | "address" | "token" | "proxy"}
 */
let method = "none";
/** @type {string | null} */
let token = null;
let isLockedOut = false;

/** What a shared dashboard knows of its user: their name, and namespaces that they may read. */
export const account = { user: "", namespaces: /** @type {string[]} */ ([]) };

/** A pasted token lasts only as long as the tabs that hold it, and they pass it to new ones. */
const tabs = new BroadcastChannel("session");

/** Resolves once requests can be made, with the address set to where the user should land. */
export async function start() {
  method = await askMethod();
  if (method === "address") await useAddress();
  if (method === "token") await usePastedToken();
  if (method === "token" || method === "proxy") await land();
}

/**
 * Keeps asking, since a rollout may end the replica that sent the page.
 * @returns {Promise<typeof method>}
 */
async function askMethod() {
  const headers = { accept: "application/json" };
  const answer = await fetch("/sign-in", { headers }).catch(() => undefined);
  // Only a sign-in proxy refuses this.
  if (answer?.status === 401) return "proxy";
  if (answer?.ok) return (await answer.json()).method;
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  return askMethod();
}

/**
 * `fetch`, as the user. If they must sign in first, it asks them to and never resolves.
 * @param {string} url
 * @param {RequestInit} init
 * @returns {Promise<Response>}
 */
export async function request(url, init = {}) {
  if (isLockedOut) return lockOut();
  const headers = new Headers(init.headers);
  // To any other request, a sign-in proxy answers with its own page rather than a 401.
  if (!headers.has("accept")) headers.set("accept", "application/json");
  if (token) headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(url, { ...init, headers });
  if (await needsSignIn(response)) return lockOut();

  // Remembered only once it has been readable, so that a slip of the keys is not.
  const namespace = /\/namespaces\/([^/]+)\//.exec(url)?.[1];
  if (response.ok && namespace && account.user) localStorage.setItem("namespace", namespace);
  return response;
}

/** @param {Response} response */
async function needsSignIn(response) {
  if (response.status !== 401 || method === "none") return false;
  // On the user's own machine, a 401 may also be the cluster's, about their kubeconfig.
  return method !== "address" || (await response.clone().json()).reason === "SecretRequired";
}

/** Trades the secret in the address for a token. Unlike a cookie, storage is apart for each port. */
async function useAddress() {
  const secret = new URLSearchParams(location.search).get("token");
  if (secret) {
    history.replaceState(null, "", `/${location.hash}`);
    const headers = { authorization: `Bearer ${encodeURIComponent(secret)}` };
    const answer = await fetch("/sign-in", { method: "POST", headers });
    if (answer.ok) localStorage.setItem("token", (await answer.json()).token);
  }
  token = localStorage.getItem("token");
  addEventListener("storage", ({ key }) => {
    if (key === "token") location.reload();
  });
}

async function usePastedToken() {
  token = sessionStorage.getItem("token");
  tabs.addEventListener("message", ({ data }) => {
    if (data === "ask") {
      if (account.user && !isLockedOut) tabs.postMessage({ token });
    } else if (data === "sign out") {
      forget();
      location.assign("/");
    } else if (isLockedOut && data.token !== token) {
      adopt(data.token);
    }
  });
  if (token) return;
  tabs.postMessage("ask");
  await lockOut();
}

/** @param {string} pasted */
function adopt(pasted) {
  sessionStorage.setItem("token", pasted);
  location.reload();
}

function forget() {
  // Or an answer that is still on its way would be remembered.
  account.user = "";
  localStorage.removeItem("namespace");
  sessionStorage.removeItem("token");
}

function signOut() {
  forget();
  tabs.postMessage("sign out");
  location.assign(method === "proxy" ? "/oauth2/sign_out" : "/");
}

/** Names the user, and takes a tenant who asked for no namespace to one of their own. */
async function land() {
  const query = new URLSearchParams({ last: localStorage.getItem("namespace") ?? "" });
  const answer = await request(`/api/session?${query}`).catch(() => undefined);
  // The view shows an outage better than we could.
  if (answer?.ok) Object.assign(account, await answer.json());
  const button = h("button", { type: "button" }, "Sign out");
  button.addEventListener("click", signOut);
  const name = h("span", { title: account.user }, account.user);
  byId("status").after(h("div", { id: "account" }, name, button));
  if (token && account.user) tabs.postMessage({ token });

  const route = current();
  const [namespace] = account.namespaces;
  if (namespace && !route.namespace && !route.job) amend({ namespace });
}

/**
 * Replaces the view with the way to sign in.
 * @returns {Promise<never>}
 */
function lockOut() {
  if (!isLockedOut) {
    isLockedOut = true;
    byId("view").replaceChildren();
    byId("view").after(h("main", { id: "sign-in" }, prompt()));
    document.getElementById("account")?.remove();
    document.title = "Sign in · queuelens";
    document.getElementById("token")?.focus();
  }
  return new Promise(() => {});
}

function prompt() {
  if (method === "address") {
    return notice("Open the address in your terminal", [
      h("code", {}, "queuelens dashboard"),
      " prints an address that lets one browser in, and then a new one. Use the last.",
    ]);
  }
  if (method === "proxy") {
    const back = encodeURIComponent(`/${location.hash}`);
    const link = h("a.button", { href: `/oauth2/start?rd=${back}` }, "Sign in again");
    const text = account.user
      ? "Your sign-in has expired."
      : "The cluster does not accept your sign-in. If that lasts, tell an administrator.";
    return notice("Sign in", text, link);
  }
  if (!isSecureContext) {
    return notice("This page needs HTTPS", "Here, anyone on the network could read your token.");
  }
  const text = token
    ? "The cluster does not accept your token. It may have expired. Paste another."
    : "Paste a bearer token for this cluster. It is kept only until you close the last tab.";
  return notice("Sign in", text, tokenForm());
}

/**
 * @param {string} title
 * @param {Child} text
 * @param {Child} action
 */
function notice(title, text, action = []) {
  return state("lock", title, h("p", {}, text), action);
}

function tokenForm() {
  const input = h("input", {
    id: "token",
    type: "password",
    placeholder: "Token",
    "aria-label": "Your bearer token",
    autocomplete: "off",
    required: true,
    // A header can hold nothing else.
    pattern: "\\s*(Bearer )?[!-~]+\\s*",
  });
  const form = h("form", {}, input, h("button.primary", {}, "Sign in"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { value } = /** @type {HTMLInputElement} */ (input);
    adopt(value.trim().replace(/^Bearer /, ""));
  });
  return form;
}
