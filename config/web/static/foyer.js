// Lets the server show times in this browser's zone. Every page works without it.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const root = new URL("../..", document.currentScript.src).pathname;
document.cookie = `foyer_zone=${encodeURIComponent(zone)}; path=${root}; SameSite=Lax`;

document.querySelector('[aria-invalid="true"]')?.focus();
