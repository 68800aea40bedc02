/** Signing in by a link, and signing out of every tab. */
import { api, me, signIn, signOut, TOKEN_KEY, usesToken } from "./api.js";

const ELSEWHERE = "You were signed out in another tab.";

/** Carries the name of an operator who has signed out. */
const otherTabs = new BroadcastChannel("muster.sign-out");
otherTabs.addEventListener("message", ({ data }) => {
	if (data === me.value?.operator) signOut(ELSEWHERE);
});

// A tab that has not heard from the server yet does not know whose token it has.
addEventListener("storage", ({ key, oldValue }) => {
	if (key === TOKEN_KEY && oldValue && usesToken(oldValue)) signOut(ELSEWHERE);
});

// The Back button can bring a page back as it was, without the news that it has missed.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

/** Forgets the remembered token too, whoever's it is, or a reload would sign in with that. */
export function signOutEverywhere() {
	otherTabs.postMessage(me.value?.operator);
	localStorage.removeItem(TOKEN_KEY);
	signOut();
}

/** Takes a link's code out of the address at once, so that nobody finds it there later. */
export function takeLinkCode() {
	const code = /^#login=([\w-]+)$/.exec(location.hash)?.[1];
	if (code) history.replaceState(null, "", `/${location.search}`);
	return code;
}

/** @param {string} code */
export async function signInByCode(code) {
	await signIn((await api("POST", "/login", { code })).token, false);
}
