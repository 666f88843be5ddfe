// Runs the code of one JavaScript stage. ../README.md describes the arguments.
'use strict';

const fs = require('fs');
const { createRequire } = require('module');
const path = require('path');
const util = require('util');
const vm = require('vm');

const BLOCK_BYTES = 65536;
const NOT_ASCII = /[\u0080-\uffff]/;
const [mode, code, ...words] = process.argv.slice(2);

// Input and output are held with a character for each byte, so that a filter passes on bytes that
// are not UTF-8 as they came. The code sees decoded text.
const decode = (bytes) => (NOT_ASCII.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes);
const encode = (text) => (NOT_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text);

let output = '';
let line = '';
let fields = null;

function flush() {
  const bytes = Buffer.from(output, 'latin1');
  output = '';
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(1, bytes, done);
}

function print(text) {
  if (mode === 'judge') fs.writeSync(2, `${text}\n`);
  else output += `${encode(`${text}`)}\n`;
  if (output.length >= BLOCK_BYTES) flush();
}

function r(...values) {
  print(values.join('\t').replace(/\n/g, ''));
}

function F(...indexes) {
  fields = fields || line.split('\t');
  if (indexes.length === 1) return fields[indexes[0]];
  return indexes.length ? indexes.map((index) => fields[index]) : fields;
}

// What was printed leaves before each read, so rows from a slow source pass on at once.
function eachLine(step) {
  const block = Buffer.allocUnsafe(BLOCK_BYTES);
  let partial = '';
  for (let size; (size = fs.readSync(0, block)); flush()) {
    const lines = block.toString('latin1', 0, size).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop();
    lines.forEach(step);
  }
  if (partial) step(partial);
}

// An expression is returned; statements need their own return.
function compile() {
  const options = { filename: 'code' };
  try {
    return vm.compileFunction(`return (${code}\n)`, ['_'], options);
  } catch (notAnExpression) {
    return vm.compileFunction(code, ['_'], options);
  }
}

const STEPS = {
  map(value) {
    if (Array.isArray(value)) r(...value);
    else if (value !== null && value !== undefined) print(value);
  },
  filter(value, bytes) {
    if (value) output += `${bytes}\n`;
  },
  judge(value) {
    output += value ? '1' : '0';
  },
};

function define(word) {
  const [, kind, name, file] = word.match(/^(.*?):(.*?):(.*)$/s);
  if (kind === 'library') vm.runInThisContext(fs.readFileSync(file, 'utf8'), 'library');
  else if (kind === 'file') global[name] = `file://${file}`;
  else if (kind === 'closure' || !(name in global)) global[name] = fs.readFileSync(file, 'utf8');
}

function run() {
  Object.assign(global, { r, F, FM: () => F().length - 1 });
  global.require = createRequire(path.resolve('code'));
  [...'abcdefghijkl'].forEach((letter, index) => (global[letter] = () => F()[index]));
  console.log = (...values) => print(util.format(...values));
  words.forEach(define);

  const row = compile();
  const step = STEPS[mode];
  eachLine((bytes) => {
    line = decode(bytes);
    fields = null;
    step(row(line), bytes);
  });
}

process.on('exit', flush);
try {
  run();
} catch (error) {
  const frames = `${error && error.stack}`.match(/^ +at .*\b(code|library):\d.*$/gm) || [];
  fs.writeSync(2, `${[error, ...frames].join('\n').replace(/^/gm, '\x01')}\n`);
  process.exit(1);
}
