// Chooses the theme, before any of the page is shown.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

// Chromium can darken pages by itself, whatever the reader prefers. That shows in its own colors.
function isDark() {
  const probe = document.head.appendChild(document.createElement("span"));
  probe.style = "color-scheme: light; background: canvas";
  const [red] = getComputedStyle(probe).backgroundColor.match(/\d+/);
  probe.remove();
  return prefersDark.matches || red < 128;
}

const showTheme = () => document.documentElement.classList.toggle("dark", isDark());
prefersDark.addEventListener("change", showTheme);
showTheme();
