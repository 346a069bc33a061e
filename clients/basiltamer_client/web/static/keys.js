// Single keys as commands. A key that is held down counts once.

const commands = new Map();

export function onKey(key, command) {
  commands.set(key.toLowerCase(), command);
}

addEventListener("keydown", (event) => {
  // A held Enter would click the focused button, or send its form, again and again.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.target.matches?.("input") || event.ctrlKey || event.metaKey || event.altKey) return;
  // By position too, as some keyboards need Shift for digits.
  const command = commands.get(event.key.toLowerCase()) ?? commands.get(event.code.replace("Digit", ""));
  if (!command) return;
  event.preventDefault();
  if (!event.repeat) command(event);
});
