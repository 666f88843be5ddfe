package Weir::Loop;

# Builds the loop that runs the user's code on each row, and runs it. The code is pasted into the
# loop because a call for each row, field and output would cost more than most code does.
#
# weir marks the code where it is sure of the syntax. $FIELD stands before a use of a to l, or
# before a capital that stands for the fields from that one on. $ROW stands for the r of a last
# statement `r LIST`.

use strict;

use Weir::Batches;
use Weir::Helpers;
use Weir::Rows;

my ( $FIELD, $ROW );

my %LOOP = (
    lines => <<'PERL',
while (@Weir::Rows::waiting || Weir::Rows::fill()) {
    $_ = shift @Weir::Rows::waiting;
    @F = split /\t/, $_, $Weir::Rows::limit;
    STEP
}
PERL
    batches => <<'PERL',
while (Weir::Batches::next_piece()) {
    for my $weir_row (0 .. $Weir::Batches::last_row) { LOAD; STEP }
}
PERL
    bytes => <<'PERL',
while (Weir::Binary::available()) { STEP } continue { Weir::Binary::check_progress() }
PERL
);

# What is done with the code's result, by mode. `row` is a map that ends in `r LIST`.
my %PRINT = (
    map    => 'ref eq "ARRAY" ? Weir::Rows::r(@$_) : length && print "$_\n" for CODE',
    row    => '($Weir::Loop::line = CODE) =~ tr/\n//d; print "$Weir::Loop::line\n"',
    filter => 'print "$_\n" if CODE',
    judge  => 'print {$Weir::Rows::answers} CODE ? "1" : "0"',
    cells  => 'print {$Weir::Rows::answers} CODE =~ tr/\n//dr, "\n"',
    binary => 'CODE',
);

# The same, several times as quick, where weir does the rest: it is given each value and a GAP.
my %GATHER = (
    map   => '$Weir::Batches::gathered .= join "GAP", CODE, ""',
    row   => '$Weir::Batches::gathered .= CODE . "GAP"',
    judge => '$Weir::Batches::gathered .= CODE ? "1" : "0"',
);

# The modes in which weir waits for an answer to each row.
my $ANSWERS = qr/judge|cells/;

# Signs that the code reads STDIN or its line number; a flip-flop may compare with the latter.
my $OWN_INPUT = qr/ \$\. | \bSTDIN\b | <> | \b(?:eof|readline|getc)\b | \.\. /x;

my $READAHEAD = qr/\b(?:r[lwu1]|[rs]e[A-Za-z]?|rc[a-q]?|sr)\b/;

# Signs that the code may reach a field that it does not spell out.
my $ANY_FIELD = qr/ \bF | \b(?:eval|require|use|do|can|rc[a-q]?)\b | [&*][\$\{] | ->\s*[(\$] /x;

# How many pieces a line must be split into, or 0 for all.
sub split_limit {
    my ($sources) = @_;
    return 0 if $sources =~ $ANY_FIELD;
    my ($last) = reverse sort map { lc } 'a', $sources =~ /\b(?|([a-l])|[rs]e([A-Za-z]))\b/g;
    return Weir::Rows::column($last) + 2;
}

# Perl's stack does not own its values, so in `r a, reA` the next split would free an expanded
# field that is still in use. Fields that a readahead may follow stay calls, which hold them.
sub keep_calls {
    my ($code) = @_;
    my $end    = $code =~ /.*$READAHEAD/s ? $+[0] : 0;
    $end = length $code if $end && $code =~ /\bsub\b/;
    substr( $code, 0, $end ) =~ s/$FIELD([a-l])/$1()/g;
    return $code;
}

sub field_code {
    my ( $letter, $sent ) = @_;
    my ( $index,  $cell ) = ( Weir::Rows::column($letter), Weir::Batches::cell($letter) );
    return $sent =~ /$letter/ ? $cell           : "\$F[$index]" if $letter ge 'a';
    return $sent =~ /$letter/ ? "($cell // ())" : "Weir::Rows::FR($index)";
}

sub expand {
    my ( $mode, $code, $sent ) = @_;
    $code = keep_calls($code) if !defined $sent;
    $code =~ s/$FIELD(.)/field_code( "$1", $sent )/ge;
    $code =~ s/\A(\s*)\^\{/$1BEGIN{/;
    $code =~ s/$ROW(.*)/join "\\t", $1/s;

    my $block = "{\n#line 1 \"code\"\n$code\n}";
    return "sub $block->()" if $code =~ /\b(?:return|wantarray)\b/;

    # `next` may not skip an answer that weir waits for.
    return "do { my \$answer; { \$answer = do $block } \$answer }"
      if $mode =~ $ANSWERS && $code =~ /\bnext\b/;
    return "do $block";
}

sub program {
    my ( $mode, $code, $settings ) = @_;
    my ( $sent, $gap ) = @{$settings}{qw(batch gap)};
    my $steps = defined $gap ? \%GATHER : \%PRINT;
    my $step  = $steps->{ $code =~ $ROW || $settings->{single} ? 'row' : $mode } =~ s/GAP/$gap/gr;
    my $loop  = $LOOP{ defined $sent ? 'batches' : $mode eq 'binary' ? 'bytes' : 'lines' };
    $loop =~ s/LOAD/Weir::Batches::start( $sent, $settings->{end}, $gap )/e;
    return $loop =~ s/STEP/$step/r =~ tr/\n/ /r =~ s/CODE/expand( $mode, $code, $sent )/er;
}

# Answers take the place of standard output, and what the code prints goes to standard error.
sub divert_output {
    my ($sources) = @_;
    die "this stage takes one row at a time, and cannot read STDIN\n" if $sources =~ /<(?:STDIN)?>/;
    open $Weir::Rows::answers, '>&', \*STDOUT or die "cannot copy standard output: $!\n";
    open STDOUT,               '>&', \*STDERR or die "cannot redirect standard output: $!\n";
    return;
}

sub compile {
    my ( $name, $text ) = @_;
    Weir::evaluate("package ni::pl;\n#line 1 \"$name\"\n$text");
    return $@;
}

# The complaint about the code as it was written, unless compiling it again would run any of it.
sub syntax_error {
    my ($code) = @_;
    return if $code !~ /$FIELD|$ROW/ || $code =~ /\A\s*\^|\b(?:BEGIN|END)\b/;
    $code =~ s/$FIELD([A-Z])/'FR ' . Weir::Rows::column($1)/ge;
    return compile( 'code',
        'sub { ' . $code =~ s/$FIELD//gr =~ s/$ROW/r/r . ( $code =~ /#/ ? "\n}" : '}' ) );
}

sub run {
    my ( $mode, $code, $libraries, $settings ) = @_;
    ( $FIELD, $ROW ) = $settings->{marked} ? ( "\x01", "\x02" ) : ('(?!)') x 2;
    my $sources = join "\n", $code, @{$libraries};
    Weir::Helpers::provide( $sources, $mode eq 'binary' ? 'available' : () );
    $Weir::Rows::by_line = $sources =~ $OWN_INPUT;
    $Weir::Rows::limit   = $Weir::Rows::by_line ? 0 : split_limit($sources);
    divert_output($sources) if $mode =~ $ANSWERS;

    my $error;
    $error ||= compile( 'library', $_ ) for @{$libraries};
    $error ||= compile( 'code',    program( $mode, $code, $settings ) );
    return if !$error;
    Weir::Batches::send_gathered();
    die syntax_error($code) || $error;
}

1;
