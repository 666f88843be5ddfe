package Weir::Rows;

# The current row, the rows that wait behind it, and the printing of rows.

use strict;

BEGIN { *F = *ni::pl::F }

our @F;           # the fields of the current row
our @waiting;     # lines that were read but have not been current yet
our $answers;     # the handle to weir, where it waits for an answer to each row
our $gathered;    # rows that a quick loop has yet to print

# One wide character widens all that was gathered, so each row is then printed by itself.
sub flush {
    print utf8::is_utf8($gathered) ? split( /^/, $gathered ) : $gathered if length $gathered;
    $gathered = q{};
    my $chosen = select( $answers // \*STDOUT );
    { local $| = 1 }
    select $chosen;
    return;
}

sub refuse_readahead { die "this stage takes one row at a time, and cannot read ahead\n" }

# This package is also a layer for PerlIO::via. It flushes what was printed before each read that
# may block, so rows from a slow source pass on as they come, whoever reads them. The buffer is
# a layer above it, because PerlIO::via empties its own at each fork.
sub watch_input {
    binmode $_, ':via(Weir::Rows):perlio' or die "cannot read the input: $!\n" for @_;
    return;
}

sub PUSHED  { return bless {}, shift }
sub BINMODE { return 0 }

# Where weir awaits answers, only the loop may read, and not from STDIN.
sub READ {    ## no critic (RequireArgUnpacking)
    my ( undef, undef, $size, $below ) = @_;
    refuse_readahead() if $answers && ( !fileno $below || ( caller 1 )[3] ne '(eval)' );
    flush();
    return sysread( $below, $_[1], $size ) // die "cannot read the input: $!\n";
}

sub r(@) {
    ( my $line = join "\t", @_ ) =~ tr/\n//d;
    print "$line\n";
    return;
}

sub cols(@) {
    my @columns = @_;
    my ($last) = sort { $a <=> $b } map { $#{$_} } @columns;
    for my $row ( 0 .. $last // -1 ) {
        r map { $_->[$row] } @columns;
    }
    return;
}

sub F_(@) { return @_ ? @F[@_] : @F }
sub FM()  { return $#F }
sub FR($) { return @F[ $_[0] .. $#F ] }
sub FT($) { return @F[ 0 .. $_[0] - 1 ] }

sub dor($$) { return $_[0] // $_[1] }

# The index of the column that a letter of either case names.
sub column { return ord( lc $_[0] ) - ord 'a' }

sub make_field {
    my $index = column(@_);
    return sub() : lvalue { $F[$index] };
}

sub make_fields_from {
    my $index = column(@_);
    return sub() { @F[ $index .. $#F ] };
}

1;
