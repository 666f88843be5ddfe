package Weir::Geohash;

# Geohashes, as base-32 text or as an integer and its number of bits. The bits interleave the
# column and the row of a cell in a grid of 2^30 by 2^30, starting with the column.

use strict;

use Weir::Math;

my $DIGITS    = '0123456789bcdefghjkmnpqrstuvwxyz';
my $FULL_BITS = 60;
my $CELLS     = 1 << $FULL_BITS / 2;
my %RADIUS    = ( km => 6371, m => 6_371_000, mi => 3959, ft => 3959 * 5280 );

# Pi, three units high in its last place: with it, distances print the same digits as ni's.
my $HALF_TURN = 3.1415926535897944;

# $MASKS[n] has runs of 2^n ones and zeros in turn.
my @MASKS = map { ~0 / ( ( 1 << ( 1 << $_ ) ) + 1 ) } 0 .. 5;

# Moves each bit to twice its place.
sub spread {
    my ($bits) = @_;
    $bits = ( $bits | $bits << ( 1 << $_ ) ) & $MASKS[$_] for reverse 0 .. 4;
    return $bits;
}

sub gather {
    my $bits = $_[0] & $MASKS[0];
    $bits = ( $bits | $bits >> ( 1 << $_ ) ) & $MASKS[ $_ + 1 ] for 0 .. 4;
    return $bits;
}

sub cell {
    my ( $degrees, $range ) = @_;
    my $cell = int( ( $degrees + $range / 2 ) / $range * $CELLS );
    return $cell == $CELLS ? $cell - 1 : $cell % $CELLS;
}

sub g3b($) {
    my $bits = 0;
    for my $digit ( split //, lc $_[0] ) {
        my $value = index $DIGITS, $digit;
        die "not a geohash: $_[0]\n" if $value < 0;
        $bits = $bits << 5 | $value;
    }
    return $bits;
}

sub gb3($$) {
    my ( $bits, $count ) = @_;
    my $length = int( ( $count + 4 ) / 5 );
    $bits <<= 5 * $length - $count;
    return join q{}, map { substr $DIGITS, $bits >> 5 * $_ & 31, 1 } reverse 0 .. $length - 1;
}

# A positive precision counts letters, and a negative one bits.
sub ghe {
    my ( $lat, $lng, $precision ) = @_;
    $precision ||= $FULL_BITS / 5;
    my $count = $precision < 0 ? -$precision : 5 * $precision;
    die "a geohash has at most 12 letters, or 60 bits\n" if $count > $FULL_BITS;
    my $bits =
      ( spread( cell( $lng, 360 ) ) << 1 | spread( cell( $lat, 180 ) ) ) >> $FULL_BITS - $count;
    return $precision < 0 ? $bits : gb3( $bits, $count );
}

sub as_bits {
    my ( $hash, $count ) = @_;
    return ( $hash, $count ) if defined $count;
    $hash = substr $hash, 0, $FULL_BITS / 5;
    return ( g3b($hash), 5 * length $hash );
}

# The latitude and longitude of the south-west corner.
sub ghd {
    my ( $bits, $count ) = &as_bits;
    $bits <<= $FULL_BITS - $count;
    return gather($bits) / $CELLS * 180 - 90, gather( $bits >> 1 ) / $CELLS * 360 - 180;
}

# North, south, east and west.
sub ghb($;$) {
    my ( $bits, $count ) = &as_bits;
    my ( $south, $west ) = ghd( $bits,                                    $count );
    my ( $north, $east ) = ghd( ( $bits + 1 << $FULL_BITS - $count ) - 1, $FULL_BITS );
    return $north, $south, $east, $west;
}

sub lat_lon_dist {
    my ( $lat1, $lng1, $lat2, $lng2, $unit ) = @_;
    my $radius = $RADIUS{ $unit // 'km' } or die "a distance is in km, m, mi or ft, not in $unit\n";
    return $radius * Weir::Math::arc( map { $_ * $HALF_TURN / 180 } $lat1, $lat2, $lng2 - $lng1 );
}

# Two geohashes, their number of bits if they are integers, and perhaps a unit.
sub gh_dist {
    my ( $from, $to, @rest ) = @_;
    my $count = $rest[0] =~ /\A[0-9]+\z/ ? shift @rest : undef;
    return lat_lon_dist( ghd( $from, $count ), ghd( $to, $count ), @rest );
}

# The same in metres.
sub gh_dist_a { return gh_dist( @_, 'm' ) }

1;
