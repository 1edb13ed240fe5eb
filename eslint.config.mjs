import js from "@eslint/js";
import globals from "globals";

const privateField = {
  selector: "MemberExpression > Identifier.property[name=/^_/], ObjectPattern > Property[key.name=/^_/]",
  message: "Read plotly's private fields through explorer.plotly, in assets/plotly-adapter.js.",
};

export default [
  js.configs.recommended,
  {
    languageOptions: {
      sourceType: "script",
      globals: { ...globals.browser, Plotly: "readonly", dash_clientside: "readonly", explorer: "readonly" },
    },
    rules: {
      eqeqeq: ["error", "smart"],
      "no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: ["**/plotly-adapter.js"], rules: { "no-restricted-syntax": ["error", privateField] } },
];
