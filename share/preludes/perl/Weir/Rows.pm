package Weir::Rows;

# The current row, the rows that wait behind it, and the printing of rows.

use strict;

our @F;              # the fields of the current row; the user's @F is the same array
our @waiting;        # lines that were read but have not been current yet
our $answers;        # the handle to weir, where it waits for an answer to each row
our $by_line = 0;    # the code uses STDIN or $. itself, so nothing may be read early
our $limit   = 0;    # for split: the fields past those that the code can reach stay in one piece

*ni::pl::F = \@F;

my $BLOCK_BYTES = 65_536;
my $partial     = q{};

sub flush {
    my $chosen = select( $answers // \*STDOUT );
    { local $| = 1 }
    select $chosen;
    return;
}

sub read_line {
    my $line = <STDIN> // return 0;
    chomp $line;
    return push @waiting, $line;
}

# Adds lines to @waiting; false at the end of the input. What was printed leaves before a read
# that may block, so rows from a slow source pass on as they come.
sub fill {
    flush()            if !$by_line || $answers;
    return read_line() if $by_line;
    while (1) {
        my $seen = length $partial;
        my $got  = sysread STDIN, $partial, $BLOCK_BYTES, $seen;
        die "cannot read the input: $!\n" if !defined $got;
        last                              if !$got;
        next                              if index( $partial, "\n", $seen ) < 0;

        # Only a split without a limit drops the empty fields at the end of a line.
        $limit = 0 if $limit && index( $partial, "\t\n" ) >= 0;
        if (@waiting) { push @waiting, split /\n/, $partial, -1 }
        else          { @waiting = split /\n/, $partial, -1 }
        $partial = pop @waiting;
        return 1;
    }
    $limit = 0;
    return 0 if !length $partial;
    return push @waiting, substr $partial, 0, length $partial, q{};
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
