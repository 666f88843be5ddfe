// Runs the code of one JavaScript stage. ../README.md describes the arguments.
'use strict';

const fs = require('fs');
const { createRequire } = require('module');
const path = require('path');
const util = require('util');
const vm = require('vm');

const BLOCK_BYTES = 65536;
const NEWLINE = 10;
const [mode, code, ...words] = process.argv.slice(2);

// A filter holds its output with a character for each byte, so that bytes which are not UTF-8 pass
// on as they came. The code sees decoded text.
const HELD_AS = mode === 'filter' ? 'latin1' : 'utf8';

let output = '';
let line = '';
let fields = null;

function flush() {
  const bytes = Buffer.from(output, HELD_AS);
  output = '';
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(1, bytes, done);
}

function print(text) {
  if (mode === 'judge') fs.writeSync(2, `${text}\n`);
  else output += mode === 'filter' ? Buffer.from(`${text}\n`).toString(HELD_AS) : `${text}\n`;
  if (output.length >= BLOCK_BYTES) flush();
}

function r(...values) {
  const row = values.join('\t');
  print(row.includes('\n') ? row.replace(/\n/g, '') : row);
}

// One field is found without cutting out the others.
function field(index) {
  if (fields) return fields[index];
  let start = 0;
  for (let left = index; left; left--) if (!(start = line.indexOf('\t', start) + 1)) return undefined;
  const end = line.indexOf('\t', start);
  return end < 0 ? line.slice(start) : line.slice(start, end);
}

function F(...indexes) {
  fields = fields || line.split('\t');
  if (indexes.length === 1) return fields[indexes[0]];
  return indexes.length ? indexes.map((index) => fields[index]) : fields;
}

// What was printed leaves before each read, so rows from a slow source pass on at once.
function eachBlock(step) {
  const block = Buffer.allocUnsafe(BLOCK_BYTES);
  let pieces = [];
  for (let size; (size = fs.readSync(0, block)); flush()) {
    const end = block.lastIndexOf(NEWLINE, size - 1);
    if (end >= 0) {
      step(Buffer.concat([...pieces, block.subarray(0, end)]));
      pieces = [];
    }
    if (end + 1 < size) pieces.push(Buffer.from(block.subarray(end + 1, size)));
  }
  if (pieces.length) step(Buffer.concat(pieces));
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
  [...'abcdefghijkl'].forEach((letter, index) => (global[letter] = () => field(index)));
  console.log = (...values) => print(util.format(...values));
  words.forEach(define);

  const row = compile();
  const step = STEPS[mode];
  eachBlock((block) => {
    const held = mode === 'filter' ? block.toString(HELD_AS).split('\n') : [];
    const lines = block.toString().split('\n');
    for (let index = 0; index < lines.length; index++) {
      line = lines[index];
      fields = null;
      step(row(line), held[index]);
    }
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
