# frozen_string_literal: true

# Runs the code of one Ruby stage. ../README.md describes the arguments. Text is bytes.

autoload :Date, 'date'
autoload :JSON, 'json'
autoload :Set, 'set'

# The lines of standard input that have not been current yet.
module Input
  BLOCK_BYTES = 65_536
  @waiting = []
  @partial = ''.b
  @output = $stdout

  # The code cannot use $stdin, which would skip the rows that wait here.
  @source = $stdin.dup.binmode
  $stdin.close

  class << self
    attr_accessor :output

    def shift
      fill if @waiting.empty?
      text = @waiting.shift
      text && Line.new(text)
    end

    def unshift(line)
      @waiting.unshift(line.text)
    end

    private

    # What was printed leaves before each read, so rows from a slow source pass on at once.
    def fill
      @output.flush
      nil until (@partial << (block = @source.readpartial(BLOCK_BYTES))) && block.include?("\n")
      @waiting = @partial.split("\n", -1)
      @partial = @waiting.pop
    rescue EOFError
      @waiting = [@partial.slice!(0..)] unless @partial.empty?
    end
  end
end

# One row. The user's code is its method `row`.
class Line
  attr_reader :text

  def initialize(text)
    @text = text
  end

  def fields
    @fields ||= @text.split("\t")
  end

  def [](*index)
    fields[*index]
  end

  def to_s
    @fields ? @fields.join("\t") : @text
  end

  def r(*values)
    values.map do |value|
      case value
      when Numeric then value.to_s
      when String then value.chomp.force_encoding(Encoding::BINARY)
      else return r(*values.flatten.map(&:to_s))
      end
    end.join("\t")
  end

  def next_line
    raise 'this stage takes one row at a time, and cannot read ahead' unless Input.output.equal?($stdout)

    Input.shift
  end

  # This line, and those after it while the block is true of them.
  def rw
    lines = [self]
    while (line = next_line)
      break Input.unshift(line) unless yield line

      lines << line
    end
    lines
  end

  def ru
    rw { |line| !yield(line) }
  end

  def re
    key = yield self
    rw { |line| yield(line) == key }
  end
end

# a to q, and their casts such as ai, on a line and on an array of lines.
('a'..'q').each_with_index do |letter, index|
  { '' => '', 'f' => '.to_f', 'i' => '.to_i', 's' => '.to_s' }.each do |suffix, cast|
    name = letter + suffix
    Line.class_eval "def #{name}() (@fields || fields)[#{index}]#{cast} end", __FILE__, __LINE__
    Array.define_method(name) { map(&name.to_sym) }
  end
end

# The loop of each mode.
module Stage
  module_function

  def each_line
    yield $l while ($l = Input.shift)
  end

  def map
    each_line do |line|
      value = line.row
      if value.is_a?(Enumerable) then value.each { |element| puts line.r(element) }
      elsif !value.nil? then puts value
      end
    end
  end

  def filter
    each_line { |line| $stdout.write(line.text, "\n") if line.row }
  end

  def predicate
    Input.output = $stdout.dup
    $stdout.reopen($stderr)
    each_line { |line| Input.output.write(line.row ? '1' : '0') }
  end

  def define_closure(kind, name, path)
    return if kind == 'name' && Line.new('').respond_to?(name, true)

    text = kind == 'file' ? "file://#{path}" : nil
    Line.define_method(name) { text ||= File.binread(path) }
  end

  # RubyGems is slow to load, so it is loaded only for code that may want a gem.
  def run(mode, code, *words)
    require 'rubygems' if code.b.match?(/require|gem/i)
    words.each { |word| define_closure(*word.split(':', 3)) }
    Line.class_eval("def row\n#{code}\nend".b, 'code', 0)
    public_send(mode)
  rescue StandardError, ScriptError, SystemStackError => e
    report(e)
  end

  def report(error)
    text = ["#{error.message.chomp} (#{error.class})", *error.backtrace.grep(/\Acode:/).first].join("\n")
    abort text.b.gsub(/^/, "\x01")
  end
end

$stdout.binmode
Stage.run(*ARGV.slice!(0..))
