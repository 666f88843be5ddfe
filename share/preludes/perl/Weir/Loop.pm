package Weir::Loop;

# Builds the loop that runs the user's code on each row, and runs it. The code is pasted into the
# loop because a call for each row, field and output would cost more than most code does.
#
# weir marks the code where it is sure of the syntax: $FIELD stands before a use of a to l, and
# $ROW stands for the r of a last statement `r LIST`. Both are expanded in place.

use strict;

use Weir::Helpers;
use Weir::Rows;

my ( $FIELD, $ROW ) = ( "\x01", "\x02" );

# What the loop does with the code's result, by mode.
my %STEP = (
    map    => 'ref eq "ARRAY" ? Weir::Rows::r(@$_) : length && print "$_\n" for CODE',
    filter => 'print "$_\n" if CODE',
    judge  => 'print {$Weir::Rows::answers} CODE ? "1" : "0"',
    cells  => 'print {$Weir::Rows::answers} CODE =~ tr/\n//dr, "\n"',
    binary => 'CODE',
);

# Signs that the code reads STDIN or its line number; a flip-flop may compare with the latter.
my $OWN_INPUT = qr/ \$\. | \bSTDIN\b | <> | \b(?:eof|readline|getc)\b | \.\. /x;
my $ANSWERS   = qr/judge|cells/;    # the modes in which weir waits for an answer to each row
my $READAHEAD = qr/\b(?:r[lwu1]|[rs]e[A-Za-z]?|rc[a-q]?|sr)\b/;

our ( @columns, $rows );
my ( $is_last, $reply_end );

# Reads the next piece of a batch into @columns, after ending the reply that is due.
sub next_piece {
    if ($is_last) {
        print $reply_end;
        Weir::Rows::flush();
    }
    my $header = <STDIN> // return 0;
    ( $rows, $is_last, my $has_gaps, my @sizes ) = split q{ }, $header;
    for my $column (@columns) {
        read STDIN, my ($block), shift @sizes;
        @{$column} = split /\n/, $block, -1;
        next if !$has_gaps;
        $_ eq "\t" and undef $_ for @{$column};
    }
    return 1;
}

# The letters of $sent name the columns: a to l for a field, _ for the line, and F for a line
# that is also to be split.
sub batch_loop {
    my ($sent) = @_;
    my $arrays = join q{}, map { "push \@Weir::Loop::columns, \\my \@weir_$_;" } split //, $sent;
    my $load =
        $sent =~ /F/ ? '@F = split /\t/, $_ = $weir_F[$weir_row];'
      : $sent =~ /_/ ? '$_ = $weir__[$weir_row];'
      :                q{};
    return
"$arrays while (Weir::Loop::next_piece()) { for my \$weir_row (0 .. \$Weir::Loop::rows - 1) { $load STEP } }";
}

sub stream_loop {
    my ($mode) = @_;
    return 'while (Weir::Binary::available()) { STEP } continue { Weir::Binary::check_progress() }'
      if $mode eq 'binary';
    return
'while (@Weir::Rows::waiting || Weir::Rows::fill()) { $_ = shift @Weir::Rows::waiting; @F = split /\t/; STEP }';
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

sub field_variable {
    my ( $letter, $sent ) = @_;
    return $sent =~ /$letter/
      ? "\$weir_$letter\[\$weir_row]"
      : '$F[' . Weir::Rows::column($letter) . ']';
}

sub expand {
    my ( $mode, $code, $sent ) = @_;
    $code = keep_calls($code) =~ s/$FIELD([a-l])/field_variable( "$1", $sent )/ger;
    $code =~ s/\A(\s*)\^\{/$1BEGIN{/;
    my $prints = $code =~
s{$ROW(.*)}{(\$Weir::Loop::line = join "\\t", $1\n) =~ tr/\\n//d; print "\$Weir::Loop::line\\n"}s;
    my $body   = "{\n#line 1 \"code\"\n$code\n}";
    my $leaves = $code =~ /\b(?:return|wantarray)\b/;
    $body = $leaves ? "sub $body->()" : "do $body";

    # `next` may not skip an answer that weir waits for.
    $body = "do { my \$keep; { \$keep = $body } \$keep }"
      if $mode =~ $ANSWERS && $code =~ /\bnext\b/;
    return $prints ? $body : $STEP{$mode} =~ s/CODE/$body/r;
}

# Answers take the place of standard output, and what the code prints goes to standard error.
sub divert_output {
    open $Weir::Rows::answers, '>&', \*STDOUT or die "cannot copy standard output: $!\n";
    open STDOUT,               '>&', \*STDERR or die "cannot redirect standard output: $!\n";
    return;
}

sub compile {
    my ( $name, $text ) = @_;
    Weir::evaluate("package ni::pl;\n#line 1 \"$name\"\n$text");
    return $@;
}

sub run {
    my ( $mode, $code, $libraries, $settings ) = @_;
    my $sent    = $settings->{batch};
    my $sources = join "\n", $code, @{$libraries};
    Weir::Helpers::provide( $sources, $mode eq 'binary' ? 'available' : () );
    $Weir::Rows::by_line = $sources =~ $OWN_INPUT;
    $reply_end           = $settings->{end};
    divert_output() if $mode =~ $ANSWERS;

    die "here the code cannot read STDIN\n" if $mode =~ $ANSWERS && $sources =~ /<(?:STDIN)?>/;

    my $step = expand( $mode, $code, $sent );
    my $loop = ( defined $sent ? batch_loop($sent) : stream_loop($mode) ) =~ s/STEP/$step/r;
    my $error;
    $error ||= compile( 'library', $_ ) for @{$libraries};
    $error ||= compile( 'code',    $loop );
    return if !$error;
    $error =~ s/\Q${\ field_variable( $_, $sent ) }\E/$_/g for $code =~ /$FIELD(.)/g;
    $error =~ s/, <STDIN> line \d+//g if defined $sent;
    die $error;
}

1;
