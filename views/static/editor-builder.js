// The condition builder offers only the comparisons and values that suit the chosen argument.
const form = document.querySelector("form[data-builder]");
const { argument, operator, value } = form.elements;

function fit() {
  const chosen = argument.selectedOptions?.[0].dataset ?? {};
  for (const option of operator.options) {
    option.hidden = option.disabled = Boolean(chosen.operators) && !chosen.operators.split(" ").includes(option.value);
  }
  if (operator.selectedOptions[0].disabled) operator.value = [...operator.options].find((option) => !option.disabled).value;
  value.closest(".field").hidden = !operator.selectedOptions[0].hasAttribute("data-takes-value");
  value.setAttribute("list", chosen.values ?? "");
  form.querySelector("p[data-about]").textContent = chosen.about ?? "";
}

form.addEventListener("change", fit);
fit();
