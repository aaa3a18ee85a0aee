import { act } from "./api.js";
import { actionButton } from "./buttons.js";
import { byId, KeyedList, make, setText } from "./dom.js";

/** @param {import("./api.js").Question} question */
function makeView(question) {
  const { id } = question;
  const rule = make("code", "", question.rule);
  const standing = make("span", "faint");
  const anyPath = make("input", "");
  anyPath.type = "checkbox";
  /**
   * @param {string} label
   * @param {string} length
   */
  const approve = (label, length) =>
    actionButton(label, () =>
      act("approve", { id, for: length, paths: anyPath.checked ? "any" : "" }),
    );
  const once = approve("Once", "once");
  once.hidden = !question.may_be_once;
  anyPath.addEventListener("change", () => {
    rule.textContent = (anyPath.checked && question.any_path_rule) || question.rule;
    once.disabled = anyPath.checked;
  });
  const widening = make("label", "", anyPath, " Any path");
  widening.hidden = question.any_path_rule === null;
  const reject = actionButton("Reject", () => act("reject", { id }));
  reject.classList.add("denied");

  const asked = make(
    "div",
    "asked",
    make(
      "div",
      "",
      make("strong", "", question.sandbox),
      " asks for ",
      make("code", "", question.request),
      standing,
    ),
    make("div", "faint", "Rule: ", rule),
    ...question.warnings.map((warning) => make("div", "warning", `Warning: ${warning}`)),
  );
  const answers = make(
    "div",
    "answers",
    widening,
    once,
    approve("For 10 min", "10m"),
    approve("Until it ends", "life"),
    reject,
  );
  const element = make("article", "question", asked, answers);
  element.ariaLabel = `Question ${id}`;
  return {
    element,
    /** @param {import("./api.js").Question} now */
    update(now) {
      const times = now.count > 1 ? ` · ${now.count} times` : "";
      setText(
        standing,
        times + (now.waiting > 0 ? "" : " · waits no longer; an answer holds for its retry"),
      );
    },
  };
}

const list = new KeyedList(byId("questions", HTMLElement), (question) => question.id, makeView);

/** @param {import("./api.js").Question[]} questions */
export function showQuestions(questions) {
  const section = byId("asking", HTMLElement);
  const hadFocus = section.contains(document.activeElement);
  list.show(questions);
  section.hidden = questions.length === 0;
  // Not the next question's button, which a key that is held down would press.
  if (hadFocus && !section.contains(document.activeElement)) {
    byId(section.hidden ? "sandboxes-title" : "asking-title", HTMLElement).focus();
  }
}
