// Inside another site's frame: tells embed.js how tall this page is, and where to go after the thank-you.
const reportHeight = () => parent.postMessage({ height: Math.ceil(document.body.getBoundingClientRect().height) }, "*");
new ResizeObserver(reportHeight).observe(document.body);
window.addEventListener("message", reportHeight);

const onward = document.querySelector("[data-onward]");
if (onward) parent.postMessage({ onward: onward.href }, "*");
