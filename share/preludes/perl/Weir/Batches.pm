package Weir::Batches;

# Input that weir has cut into columns, and the replies to it. ../../README.md has the format.

use strict;

use Weir::Rows;

our ( $last_row, $gathered );
my ( $input, @columns, $is_last, $reply_end, $gap );
my $BLOCK_BYTES = 256 << 10;

sub array { return 'Weir::Batches::column_' . $_[0] =~ tr/*/_/r }

# The code for the current row's cell in the column that a letter names.
sub cell { return q{$} . array(@_) . '[$weir_row]' }

# Gives the code that makes a row current.
sub start {
    ( my $letters, $reply_end, $gap ) = @_;
    no strict 'refs';    ## no critic (ProhibitNoStrict)
    @columns = map { \@{ array($_) } } split //, $letters;
    return q{} if $letters !~ /[_*]/;
    return '$_ = ' . cell('_') . ( $letters =~ /\*/ ? '; @F = split /\t/' : q{} );
}

# One wide character widens all that was gathered. Each value is then encoded as print would.
sub send_gathered {
    if ( utf8::is_utf8($gathered) ) {
        my @values = split /(?<=\Q$gap\E)/, $gathered;
        utf8::downgrade( $_, 1 ) or utf8::encode($_) for @values;
        $gathered = join q{}, @values;
    }
    Weir::Rows::flush();
    while ( length $gathered ) {
        my $sent = syswrite $Weir::Rows::answers // \*STDOUT, $gathered;
        substr $gathered, 0, $sent // exit(1), q{};
    }
    return;
}

# Perl's own buffer is small, and each read of a pipe wakes weir.
sub take {
    my ($size) = @_;
    while ( length $input < $size ) {
        sysread STDIN, $input, $size + $BLOCK_BYTES, length $input or return;
    }
    return substr $input, 0, $size, q{};
}

# Reads the next piece of a batch, after sending what is due for the one before it.
sub next_piece {
    $gathered .= $reply_end if $is_last;
    send_gathered()         if $is_last || length $gathered > $BLOCK_BYTES;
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
