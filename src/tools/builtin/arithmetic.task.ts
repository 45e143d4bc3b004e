import { createRequire } from "node:module";
import type * as mathjs from "mathjs";
import { messageOf } from "../../errors.js";
import { didYouMean } from "../../suggest.js";
import { DISTRIBUTION_FUNCTIONS } from "./distributions.js";

type Value = mathjs.BigNumber | boolean | Value[];

/** Every value is below 10^308, so 350 digits hold any integer exactly, and rounding noise stays past the 330th. */
const MAX_EXPONENT = 308;
const PRECISION = 350;
const TRUSTED_DIGITS = 330;
const MIN_EXPONENT = -1000;
const MAX_SECONDS = 5;

const CONSTANTS = ["pi", "e", "tau"];
const OPERATORS =
  "add subtract multiply divide unaryMinus unaryPlus equal unequal smaller smallerEq larger largerEq and or not".split(
    " ",
  );
const LIST_FUNCTIONS = "sum prod min max mean median std variance".split(" ");
const FUNCTIONS = [
  ..."abs sign round floor ceil fix mod gcd lcm pow sqrt cbrt nthRoot exp log log2 log10".split(" "),
  ..."sin cos tan asin acos atan atan2 factorial combinations permutations".split(" "),
  ...LIST_FUNCTIONS,
  ...DISTRIBUTION_FUNCTIONS.keys(),
];
/** The largest first argument of each function that loops that many times, so that no call takes long. */
const LARGEST_ARGUMENT = new Map([
  ["factorial", 170],
  ["combinations", 10_000],
  ["permutations", 10_000],
]);
const SIGNS: Record<string, string> = { "×": "*", "÷": "/", "−": "-", "²": "^2", "³": "^3", π: " pi " };

/** The build of mathjs as one file, which loads in a tenth of the time that its thousand modules take. */
const { create }: { create(config: mathjs.ConfigOptions): mathjs.MathJsInstance } = createRequire(import.meta.url)(
  "mathjs/lib/browser/math.js",
);
// The default tolerances would call 10^20 and 10^20 + 1 equal.
const math = create({ number: "BigNumber", precision: PRECISION, relTol: 1e-320, absTol: 1e-320 });

/**
 * Works out an expression. mathjs parses it and does each operation, but the tree is walked here, so that only listed
 * functions are reached and every value on the way is small enough for the next operation to be quick.
 */
export default function evaluate(expression: string): number | string | boolean {
  const tree = parse(expression);
  const value = valueOfNode(tree, performance.now() + MAX_SECONDS * 1000);
  if (Array.isArray(value)) throw new Error("The result is a list. Reduce it to one value, as with sum or mean.");
  return typeof value === "boolean" ? value : toPlain(value);
}

function parse(expression: string): mathjs.MathNode {
  // Only the full-width block is normalised: on the whole text, NFKC would turn 5² into 52.
  const text = expression
    .replace(/[！-～]/g, (sign) => sign.normalize("NFKC"))
    .replace(/[²³]{2,}|[×÷−²³π]/g, (sign) => SIGNS[sign] ?? sign)
    .replaceAll("**", "^")
    .replace(/\s+/g, " ")
    .replace(/= ?$/, "");
  const advice = "Write numbers with a decimal point, and no thousands separators or currency signs.";
  if (/\d,0\d\d/.test(text)) throw new Error(`A comma separates arguments. ${advice}`);
  if (text.includes("#")) throw new Error('Cannot read the expression: "#" is not an operator.');
  try {
    const tree = math.parse(text);
    tree.traverse(() => {});
    return tree;
  } catch (error) {
    if (error instanceof RangeError) throw new Error("The expression nests too deeply. Use sum([...]) for many terms.");
    throw new Error(`Cannot read the expression: ${messageOf(error)}. ${advice}`);
  }
}

function valueOfNode(node: mathjs.MathNode, deadline: number): Value {
  const inner = (child: mathjs.MathNode): Value => valueOfNode(child, deadline);
  if (math.isConstantNode(node)) return checked(node.value);
  if (math.isParenthesisNode(node)) return inner(node.content);
  if (math.isArrayNode(node)) return node.items.map(inner);
  if (math.isOperatorNode(node)) {
    if (node.fn === "unaryMinus") assertNoBarePower(node.args[0]);
    return apply(node.fn, node.args.map(inner), deadline);
  }
  if (math.isConditionalNode(node)) {
    return inner(apply("not", [inner(node.condition)], deadline) ? node.falseExpr : node.trueExpr);
  }
  if (math.isFunctionNode(node)) return apply(node.fn.name, node.args.map(inner), deadline);
  if (!math.isSymbolNode(node)) {
    throw new Error("Only one arithmetic expression is allowed: no assignments, ranges, objects or indexing.");
  }
  if (CONSTANTS.includes(node.name)) return checked(Reflect.get(math, node.name));
  throw new Error(`"${node.name}" is not a number. There are no variables or units, only ${CONSTANTS.join(", ")}.`);
}

/** Mathematics reads -3 ^ 2 as -9. A spreadsheet reads it as 9, and so does whoever wrote `{{x}} ^ 2`. */
function assertNoBarePower(negated: mathjs.MathNode | undefined): void {
  if (!math.isOperatorNode(negated) || negated.fn !== "pow" || !math.isConstantNode(negated.args[0])) return;
  const [base, exponent] = negated.args;
  throw new Error(`-${negated} can be read two ways. Write (-${base}) ^ ${exponent} or -(${negated}).`);
}

function apply(name: string, args: Value[], deadline: number): Value {
  if (performance.now() > deadline) throw new Error(`The calculation took over ${MAX_SECONDS} seconds. Split it up.`);
  if (!FUNCTIONS.includes(name) && !OPERATORS.includes(name)) {
    throw new Error(`"${name}" is not available.${didYouMean(name ?? "", FUNCTIONS)} Use: ${FUNCTIONS.join(", ")}.`);
  }
  if (args.some(Array.isArray) && !(LIST_FUNCTIONS.includes(name) && args.length === 1)) {
    throw new Error(`A list can only be the one argument of ${LIST_FUNCTIONS.join(", ")}.`);
  }
  const distribution = DISTRIBUTION_FUNCTIONS.get(name);
  if (distribution) {
    if (!args.every(math.isBigNumber)) throw new Error(`${name} takes numbers, not true or false.`);
    return checked(distribution(args));
  }
  const [first, second] = args;
  if ((name === "divide" || name === "mod") && (second === false || (math.isBigNumber(second) && second.isZero()))) {
    throw new Error("Division by zero.");
  }
  if (name === "tan" && math.isBigNumber(first) && first.cos().abs().lt(1e-100)) {
    throw new Error("The tangent of a right angle is undefined.");
  }
  const largest = LARGEST_ARGUMENT.get(name);
  if (largest && math.isBigNumber(first) && (first.gt(largest) || !first.isInteger())) {
    throw new Error(`${name} takes whole numbers up to ${largest}.`);
  }
  return checked(Reflect.get(math, name)(...args));
}

function checked(value: unknown): Value {
  if (typeof value === "boolean") return value;
  const number = typeof value === "number" ? math.bignumber(value) : value;
  if (math.isComplex(number)) throw new Error("The result is not a real number.");
  if (!math.isBigNumber(number)) throw new Error("Expected a number, and found text or nothing.");
  if (number.isNaN()) throw new Error("The result is undefined.");
  if (!number.isFinite() || number.e >= MAX_EXPONENT) {
    throw new Error(`A value is infinite or too large: the limit is 10^${MAX_EXPONENT}.`);
  }
  if (number.e < MIN_EXPONENT) throw new Error(`A value is too small: the limit is 10^${MIN_EXPONENT}.`);
  return number;
}

/** A JSON number, unless that would change the digits before the point. */
function toPlain(value: mathjs.BigNumber): number | string {
  if (value.isZero() || value.e < -MAX_EXPONENT) return 0;
  const exact = value.toSignificantDigits(TRUSTED_DIGITS);
  const number = exact.toNumber();
  return exact.abs().lt(1e13) || exact.eq(number) ? number : exact.toDecimalPlaces(15).toFixed();
}
