// Enter asks, and Shift+Enter starts a new line. The pages work the same without this file.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches(".ask textarea")) return;
  event.preventDefault();
  const form = event.target.form;
  const empty = [...form.querySelectorAll("textarea")].find((field) => field !== event.target && !field.value.trim());
  if (empty) empty.focus();
  else form.requestSubmit();
});
