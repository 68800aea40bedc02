/** Headless Chromium on a stack's page. A test fails if its page throws, breaks the content
 * security policy or asks another host for anything. */
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { PATIENCE_MS, Stack } from "./stack.js";

export const LAPTOP = { width: 1440, height: 900 };
export const PHONE = { width: 390, height: 844 };

let launched;

export const closeBrowser = async () => (await launched)?.close();

/** A stack that ends with the file's last test. */
export async function startStack(options) {
	const stack = await Stack.start(options);
	after(async () => {
		await closeBrowser();
		await stack.close();
	});
	return stack;
}

function watch(page, origins) {
	const faults = [];
	page.on("pageerror", (error) => faults.push(error.stack));
	page.on("console", (message) => {
		if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
	});
	page.on("request", (request) => {
		const { protocol, origin } = new URL(request.url());
		if (protocol.startsWith("http") && !origins.includes(origin))
			faults.push(`asked for ${request.url()}`);
	});
	return faults;
}

/**
 * A fresh browser profile, signed in unless `token` is null, which closes with the test `t`.
 * A test that provokes a fault on purpose takes it out of `page.faults`.
 */
export async function openPage(t, stack, options = {}) {
	const { token = stack.adminToken, at = "", viewport = LAPTOP, origins = [] } = options;
	launched ??= chromium.launch({
		executablePath: process.env.CHROMIUM,
		// Unlike desktop Chromium, the shell would run a sandboxed frame in the page's process.
		args: ["--disable-gpu", "--disable-quic", "--site-per-process"],
	});
	const context = await (await launched).newContext({
		viewport,
		hasTouch: viewport === PHONE,
		ignoreHTTPSErrors: Boolean(stack.certificate),
	});
	const page = await context.newPage();
	page.setDefaultTimeout(PATIENCE_MS);
	page.faults = watch(page, [stack.url, ...origins]);
	t.after(async () => {
		await context.close();
		assert.deepEqual(page.faults, []);
	});
	await page.goto(`${stack.url}/${at}`);
	if (token) {
		await page.getByLabel("Token").fill(token);
		await page.getByRole("button", { name: "Sign in" }).click();
		await page.locator(".app[data-server=up]").waitFor();
	}
	return page;
}

export const dock = (page) => page.getByRole("region", { name: "Safety commands" });

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

/** With SCREENSHOTS naming a folder, saves the page there at both widths. */
export async function screenshot(page, name, scrollTo) {
	const folder = process.env.SCREENSHOTS;
	if (!folder) return;
	const before = page.viewportSize();
	mkdirSync(folder, { recursive: true });
	for (const viewport of [LAPTOP, PHONE]) {
		await page.setViewportSize(viewport);
		if (scrollTo)
			await page
				.locator(scrollTo)
				.first()
				.evaluate((part) => part.scrollIntoView());
		await page.waitForTimeout(500);
		await page.screenshot({ path: join(folder, `${name}-${viewport.width}.png`) });
	}
	await page.setViewportSize(before);
}
