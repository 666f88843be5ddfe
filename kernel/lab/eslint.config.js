import js from "@eslint/js";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-restricted-properties": [
        "error",
        ...markupSinks.map((property) => ({ property, message: "Data must stay text." })),
      ],
      "no-undef": "off", // tsc knows the browser's globals
      "prefer-const": "error",
    },
  },
];
