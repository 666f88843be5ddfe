package Weir::Binary;

# Writing bytes, searching packed tables, and the cursor over the input of bp.

use strict;

use Weir::Rows;

my $BLOCK_BYTES = 65_536;
my ( $buffer, $offset, $ended ) = ( q{}, 0, 0 );

sub ws($)  { print $_[0];          return }
sub wp($@) { my $template = shift; return ws pack $template, @_ }

# The index of the last record whose key is at most $wanted, or 0.
sub bsf {
    my ( undef, $key, $size, $wanted ) = @_;
    my ( $low, $high ) = ( 0, int length( $_[0] ) / $size );
    while ( $high - $low > 1 ) {
        my $middle = ( $low + $high ) >> 1;
        ( unpack( $key, substr $_[0], $middle * $size, $size ) <= $wanted ? $low : $high ) =
          $middle;
    }
    return $low;
}

sub bsflookup {
    my ( undef, $key, $size, $wanted, $value ) = @_;
    my $record = substr $_[0], $size * &bsf, $size;
    return length $record && unpack( $key, $record ) == $wanted ? unpack $value, $record : undef;
}

# Whether the buffer holds $count bytes, after reading as far as that needs.
sub has {
    my ($count) = @_;
    while ( length $buffer < $count && !$ended ) {
        Weir::Rows::flush();
        $ended = !( sysread( STDIN, $buffer, $BLOCK_BYTES, length $buffer )
            // die "cannot read the input: $!\n" );
    }
    return length $buffer >= $count;
}

sub bi()        { return $offset }
sub available() { return has(1) ? 1 : 0 }
sub pb($)       { &has; return substr $buffer, 0, $_[0] }

sub rb($) {
    &has;
    my $bytes = substr $buffer, 0, $_[0], q{};
    $offset += length $bytes;
    return $bytes;
}

# A template says how much it needs only by being tried, so the window doubles until a byte is
# left over. At the end of the input, a record must use as many bytes with padding as without.
sub rp($) {
    my ($template) = @_;
    for ( my $window = 64 ; ; $window *= 2 ) {
        my $is_full = has($window);
        my $bytes   = substr $buffer, 0, $window;
        my @values  = eval { unpack "$template .", $is_full ? $bytes : $bytes . "\0" x $window };
        die $@ if $@ && !$is_full;
        my $used = pop @values;
        next if $is_full && ( $@ || $used > $window / 2 );
        if ( $used > length $bytes ) {
            die "the input ends inside a record of \"$template\", at byte $offset\n"
              if length $bytes && $template !~ /\*/;
            @values = length $bytes ? unpack $template, $bytes : ();
        }
        rb($used);
        return wantarray ? @values : $values[-1];
    }
    return;
}

# Reads the header of a PPM or PGM image: its bytes, magic number, width, height and top level.
sub rppm() {
    my $gap    = qr/(?:\s|#.*\n)+/;
    my @header = pb(1024) =~ /\A((P[2356])$gap([0-9]+)$gap([0-9]+)$gap([0-9]+)\s)/;
    rb( length $header[0] ) if @header;
    return @header;
}

# The code runs until the input is used up, so one that stops reading would run for ever. It may
# rest for a while, to set itself up or to print what it has gathered.
my ( $IDLE_RUNS, $idle, $last_offset ) = ( 1000, 0, 0 );

sub check_progress {
    ( $idle, $last_offset ) = ( $offset == $last_offset ? $idle + 1 : 0, $offset );
    die "the code reads nothing at byte $offset: take bytes with rb or rp\n" if $idle == $IDLE_RUNS;
    return;
}

1;
