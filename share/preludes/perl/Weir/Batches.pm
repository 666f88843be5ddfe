package Weir::Batches;

# Input that weir has cut into columns. ../../README.md has the format.

use strict;

use Weir::Helpers;
use Weir::Rows;

our ( $row, $last_row );
my ( $input, @columns, $is_last, $reply_end );
my $BLOCK_BYTES = 256 << 10;

sub array { return 'Weir::Batches::column_' . $_[0] =~ tr/*/_/r }

# The code for the current row's cell in the column that a letter names.
sub cell { return q{$} . array(@_) . '[$Weir::Batches::row]' }

sub column {
    no strict 'refs';    ## no critic (ProhibitNoStrict)
    return \@{ array(@_) };
}

# Makes the helper of this letter read its column.
sub define_field {
    my $column = column(@_);
    return Weir::Helpers::define( @_, sub() : lvalue { $column->[$row] } );
}

# The code of a loop that takes a step for each row.
sub loop {
    ( my $letters, $reply_end, my $step ) = @_;
    @columns = map { column($_) } split //, $letters;
    $step    = "\@F = split /\\t/; $step"      if $letters =~ /\*/;
    $step    = '$_ = ' . cell('_') . "; $step" if $letters =~ /[_*]/;
    return 'while (Weir::Batches::next_piece()) {'
      . "for \$Weir::Batches::row (0 .. \$Weir::Batches::last_row) { $step } }";
}

# Perl's own buffer is small, and each read of a pipe wakes weir.
sub take {
    my ($size) = @_;
    my $rows = $Weir::Rows::answers ? \*Weir::Rows::INPUT : \*STDIN;
    while ( length $input < $size ) {
        sysread $rows, $input, $size + $BLOCK_BYTES, length $input or return;
    }
    return substr $input, 0, $size, q{};
}

# Reads the next piece of a batch, after ending the reply if the piece before it was the last.
sub next_piece {
    Weir::Rows::flush() if length $Weir::Rows::gathered;
    print $reply_end    if $is_last;
    Weir::Rows::flush() if $is_last;
    my $header = take( 4 * ( 3 + @columns ) ) // return 0;
    ( my $rows, $is_last, my $has_holes, my @sizes ) = unpack 'L*', $header;
    $last_row = $rows - 1;
    for my $column (@columns) {
        @{$column} = split /\n/, take( shift @sizes ), -1;
        next if !$has_holes || $column == \@Weir::Batches::column__;
        $_ eq "\t" and undef $_ for @{$column};
    }
    return 1;
}

1;
