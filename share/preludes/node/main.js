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

// A byte that is not UTF-8 is held as a lone surrogate, so that it goes out as it came in.
const ESCAPES = 0xdc00;
const ESCAPED = /([\udc80-\udcff])/u;
const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

let output = '';
let line = '';
let fields = null;

function decodeSequence(sequence) {
  const bytes = Buffer.from(sequence, 'latin1');
  const text = bytes.toString();
  return Buffer.from(text).equals(bytes) ? text : String.fromCharCode(...[...bytes].map((byte) => ESCAPES + byte));
}

function decode(bytes) {
  const text = bytes.toString();
  return text.includes('\ufffd') ? bytes.toString('latin1').replace(SEQUENCE, decodeSequence) : text;
}

function encode(text) {
  const parts = text.split(ESCAPED);
  return Buffer.concat(parts.map((part, index) => Buffer.from(index % 2 ? [part.charCodeAt(0) - ESCAPES] : part)));
}

function flush() {
  const bytes = encode(output);
  output = '';
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(1, bytes, done);
}

function print(text) {
  if (mode === 'predicate') fs.writeSync(2, `${text}\n`);
  else output += `${text}\n`;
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
  filter(value) {
    if (value) output += `${line}\n`;
  },
  predicate(value) {
    output += value ? '1' : '0';
  },
};

function define(word) {
  const [, kind, name, file] = word.match(/^(.*?):(.*?):(.*)$/s);
  if (kind === 'library') vm.runInThisContext(fs.readFileSync(file, 'utf8'), 'library');
  else if (kind === 'file') global[name] = `file://${file}`;
  else if (kind === 'closure' || !(name in global)) global[name] = decode(fs.readFileSync(file));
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
    for (line of decode(block).split('\n')) {
      fields = null;
      step(row(line));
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
