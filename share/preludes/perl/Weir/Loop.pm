package Weir::Loop;

# Compiles the user's code as a sub, tells weir how to feed it, and runs it on each row.
#
# The plain loop splits each line and calls the sub. Where Weir::Study understands all of the code,
# a quicker loop takes only the fields that the code reads, and weir may run one on each core.

use strict;

use Weir::Helpers;
use Weir::Rows;

my $VERDICT_BYTES = 32;

# The plain loops. Neither `next` nor a changed separator may upset the answers that weir waits for.
my %LOOPS = (
    lines => <<'PERL',
while (defined($_ = @Weir::Rows::waiting ? shift @Weir::Rows::waiting : <STDIN>)) {
    chomp; @F = split /\t/; STEP
}
PERL
    answers => <<'PERL',
my $answer;
while (do { local $/ = "\n"; chomp($_ = <Weir::Rows::INPUT>); defined }) {
    @F = split /\t/; undef $answer; $answer = Weir::row()
} continue { local ($,, $\); STEP }
PERL
    bytes => <<'PERL',
while (Weir::Binary::available()) { Weir::row() } continue { Weir::Binary::check_progress() }
PERL
);

# What a loop does with the code's result. `row` is a map whose only output is a last r.
my %STEPS = (
    map       => 'ref eq "ARRAY" ? Weir::Rows::r(@$_) : length && print "$_\n" for CODE',
    row       => '$Weir::Rows::gathered .= CODE =~ tr/\n//dr . "\n"',
    filter    => 'print "$_\n" if CODE',
    predicate => 'print {$Weir::Rows::answers} CODE ? "1" : "0"',
    cells     => 'print {$Weir::Rows::answers} CODE =~ tr/\n//dr . "\n"',
);

# The modes in which weir waits for an answer to each row.
my %ANSWERS = ( predicate => 1, cells => 1 );

# Compiling runs code only where the text spells out one of the first words. The others could end
# the text early, or change the prelude. A match in a string merely costs speed.
my $NOT_TO_STUDY =
  qr/BEGIN | UNITCHECK | MODIFY_ | \b(?:use|no)(?!["\w]) | __END__ | __DATA__ | ^= | Weir/mx;

# Code with these words cannot be compiled twice.
my $DEFINES = qr/\b(?:sub(?! Weir::setup)|END)\b/;

my $SETUP = qr/\A(\s*)\^\{/;

sub compile {
    my ( $name, $text ) = @_;
    my $value = Weir::evaluate("package ni::pl;\n#line 1 \"$name\"\n$text");
    die $@ if $@;
    return $value;
}

# The bracket stays on the last line where it can, so that a syntax error names that line.
sub block { return $_[0] =~ /[#\n]/ ? "{$_[0]\n}" : "{$_[0]}" }

sub expression { return '(do ' . block(@_) . ')' }

sub tell_weir {
    syswrite STDOUT, pack "A$VERDICT_BYTES", "@_" or die "cannot write: $!\n";
    return;
}

# Answers take the place of standard output, and what the code prints goes to standard error.
# The rows move to another handle too, so that the code cannot take one that awaits its answer.
sub divert {
    ## no critic (ProhibitBarewordFileHandles)
    open $Weir::Rows::answers, '>&', \*STDOUT    or die "cannot copy standard output: $!\n";
    open Weir::Rows::INPUT,    '<&', \*STDIN     or die "cannot copy standard input: $!\n";
    open STDOUT,               '>&', \*STDERR    or die "cannot redirect standard output: $!\n";
    open STDIN,                '<',  '/dev/null' or die "cannot close standard input: $!\n";
    return;
}

sub prepare_plain {
    my ($mode) = @_;
    tell_weir( 'ordered', $ANSWERS{$mode} ? 'answers' : 'stream' );
    divert() if $ANSWERS{$mode};
    Weir::Rows::watch_input( \*STDIN, $ANSWERS{$mode} ? \*Weir::Rows::INPUT : () );
    return;
}

sub plain_loop {
    my ($mode) = @_;
    return $LOOPS{bytes} if $mode eq 'binary';
    my ( $loop, $result ) = $ANSWERS{$mode} ? qw(answers $answer) : qw(lines Weir::row());
    return $LOOPS{$loop} =~ s/STEP/$STEPS{$mode}/r =~ s/CODE/$result/r;
}

# Calls of a to l and of r cost more than most code does, so this writes them out. It gives the mode
# and the expression to paste into the loop, or nothing.
#
# No Perl is parsed here. A word is replaced only if the text has it just as often as the op tree
# calls it, and the result must compile to a tree without those calls. So each was such a call.
sub inline {
    my ( $mode, $code, $study ) = @_;
    return if $study->{needs_call} || $code =~ $DEFINES;

    # A field that is passed to a sub lengthens a short @F, which only a real call does alike.
    my %written = map { $_ => Weir::Batches::cell($_) } $study->{uses_split} ? () : 'a' .. 'l';
    $written{r} = 'join "\t", '
      if %written && $mode eq 'map' && $study->{ends_in_row} && $study->{prints} == 1;

    my $word = qr/(?<![\$\@\w])([a-lr])\b/;
    my %count;
    $count{$_}++ for $code =~ /$word/g;
    delete @written{ grep { !$count{$_} || $count{$_} != $study->{calls}{$_} } keys %written };
    $code =~
      s{$word((?:\s*\(\s*\))?)}{$written{$1} ? $written{$1} . ( $1 eq 'r' ? $2 : q{} ) : "$1$2"}ge;

    my $again = eval { Weir::Study::of( compile( 'code', 'sub {' . expression($code) . '}' ) ) };
    return if !$again || grep { $again->{calls}{$_} } keys %written;
    return $written{r} ? 'row' : $mode, expression($code);
}

sub quick_loop {
    my ( $mode, $code, $study, $end ) = @_;
    require Weir::Batches;

    # A filter that can neither change its line nor print beside it need not send the line back.
    $mode = 'predicate' if $mode eq 'filter' && !$study->{uses_line} && !$study->{prints};
    my @fields  = $study->{uses_split} ? () : grep { $study->{calls}{$_} } 'a' .. 'l';
    my $letters = join q{}, $study->{uses_line} || $mode eq 'filter' ? '_' : (), @fields;
    $letters = $study->{uses_split} ? q{*} : $letters || 'a';

    my $is_ordered = $study->{keeps_state} || $study->{prints} && $ANSWERS{$mode};
    tell_weir( $is_ordered ? 'ordered' : 'parallel',
        $ANSWERS{$mode} ? 'answers' : 'rows', $letters );
    divert() if $ANSWERS{$mode};

    my ( $step, $expression ) = inline( $mode, $code, $study );
    Weir::Batches::define_field($_) for @fields;
    my $loop =
      Weir::Batches::loop( $letters, $ANSWERS{$mode} ? q{} : $end, $STEPS{ $step // $mode } );
    return $loop =~ s/CODE/$expression \/\/ 'Weir::row()'/er;
}

# Loads the first libraries, as long as they only define subs, and gives the sub that runs the
# first one that does more. The others stay in the list.
sub load_definitions {
    my ($libraries) = @_;
    while ( defined( my $text = shift @{$libraries} ) ) {
        my $body =
          compile( 'library', 'return \&Weir::library; sub Weir::library ' . block($text) );
        return $body if !Weir::Study::is_empty($body);
    }
    return;
}

sub define_row { return compile( 'code', 'sub Weir::row {' . expression(@_) . '}' ) }

# Gives the quick loop, or nothing. A block ^{…} that is understood cannot change how the rest
# compiles, so it may wait as a sub until weir has the verdict. Any other must be a BEGIN block.
sub try_quick_loop {
    my ( $mode, $code, $end ) = @_;
    my $has_setup = $code =~ s/$SETUP/$1sub Weir::setup {/;
    return if $has_setup && $code =~ $DEFINES;
    eval { define_row($code); 1 } or $has_setup ? return : die $@;
    my $study = Weir::Study::of( \&Weir::row, $has_setup && \&Weir::setup );
    undef &Weir::row if $has_setup && !$study;
    return           if !$study;
    return ( $has_setup ? 'Weir::setup();' : q{} ) . quick_loop( $mode, $code, $study, $end );
}

# Nothing of the user's may run before weir has the verdict, since it may print or read.
sub loop_for {
    my ( $mode, $code, $libraries, $end ) = @_;
    my $library;
    if ( $mode ne 'binary' && !grep { /$NOT_TO_STUDY/ } $code, @{$libraries} ) {
        require Weir::Study;
        $library = load_definitions($libraries);
        my $loop = !$library && try_quick_loop( $mode, $code, $end );
        return $loop if $loop;
    }
    prepare_plain($mode) if $mode ne 'binary';
    $library->()         if $library;
    compile( 'library', $_ ) for @{$libraries};
    define_row( $code =~ s/$SETUP/$1BEGIN{/r ) if !defined &Weir::row;
    return plain_loop($mode);
}

sub run {
    my ( $mode, $code, $libraries, $settings ) = @_;
    Weir::Helpers::provide( $code, @{$libraries}, $mode eq 'binary' ? 'available' : () );
    return compile( 'code', loop_for( $mode, $code, $libraries, $settings->{end} ) );
}

1;
