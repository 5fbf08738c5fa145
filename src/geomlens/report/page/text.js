// Names as text: in the page, in Plotly's figures, and cut to the room that there is.

const LABEL_PIXELS = 11;

// Text always enters the page as text nodes, so no name can become markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Plotly reads a few HTML tags and templates in its text.
function asText(name) {
  return name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("%{", "&#37;{");
}

function fromText(text) {
  return text.replaceAll("&#37;", "%").replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}

function counted(number) {
  return number.toLocaleString("en");
}

const pen = element("canvas").getContext("2d");
pen.font = `${LABEL_PIXELS}px system-ui, sans-serif`;

// In pixels, at the size of a label.
function widthOf(text) {
  return pen.measureText(text).width;
}

// The whole of a name, on lines of about equal length that are at most `room` wide.
function linesOf(name, room) {
  if (widthOf(name) <= room) return [name];
  const letters = [...name];
  for (let count = 2; ; count++) {
    const length = Math.ceil(letters.length / count);
    const lines = Array.from({ length: count }, (_, line) => letters.slice(line * length, (line + 1) * length).join(""));
    if (length === 1 || lines.every((line) => widthOf(line) <= room)) return lines.filter(Boolean);
  }
}

// A function that cuts any of the `names` to `most` letters. What all of them share goes first.
function shortener(names) {
  const [sample] = names;
  let [start, end] = [sample.length, sample.length];
  for (const name of names) {
    while (!name.startsWith(sample.slice(0, start))) start--;
    while (!name.endsWith(sample.slice(sample.length - end))) end--;
  }
  return (name, most) => {
    if (name.length <= most) return name;
    const letters = [...(name.slice(start, name.length - end) || name)];
    if (letters.length > most) letters.splice(most / 2, letters.length - most + 1, "…");
    else if (start + end < name.length) return `${start ? "…" : ""}${letters.join("")}${end ? "…" : ""}`;
    return letters.join("");
  };
}

// These letters have no form as a base letter and an accent.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };

function folded(text) {
  const bare = text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
  return bare.replace(/[øłđðıßæœþ]/g, (letter) => PLAIN[letter]);
}
