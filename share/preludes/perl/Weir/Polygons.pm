package Weir::Polygons;

# Polygons from well-known text or binary. A shape holds its rings, each a flat list of x and y,
# and its bounds: the least and greatest x, then y.

use strict;

use Weir::Lists;

my ( $POINT, $LINE, $POLYGON ) = ( 1, 2, 3 );
my ( $HAS_Z, $HAS_M, $HAS_SRID ) = ( 1 << 31, 1 << 30, 1 << 29 );

sub shape {
    my @rings = @_;
    my @xs    = Weir::Lists::take_even( map { @{$_} } @rings );
    my @ys    = Weir::Lists::take_odd( map { @{$_} } @rings );
    return {
        rings  => \@rings,
        bounds => [ map { Weir::Lists::min( @{$_} ), Weir::Lists::max( @{$_} ) } \@xs, \@ys ]
    };
}

sub parse_wkt {
    my @rings = map {
        [ map { 0 + $_ } map { (split)[ 0, 1 ] } split /,/ ]
    } $_[0] =~ /\(([^()]*)\)/g;
    return shape(@rings);
}

# Takes one geometry from the front of ${$bytes}, and gives its rings.
sub take_rings {
    my ($bytes) = @_;
    my $take = sub {
        my ( $template, $size ) = @_;
        die "the well-known binary is cut short\n" if length ${$bytes} < $size;
        return unpack $template, substr ${$bytes}, 0, $size, q{};
    };
    my $order = $take->( 'C', 1 ) ? q{<} : q{>};
    my $count = sub { $take->( "L$order", 4 ) };
    my $type  = $count->();
    $count->() if $type & $HAS_SRID;
    my ( $kind, $iso ) = ( ( $type & 0xffff ) % 1000, int( ( $type & 0xffff ) / 1000 ) );
    my $extra = 8 * ( !!( $type & $HAS_Z ) + !!( $type & $HAS_M ) + ( $iso == 3 ? 2 : !!$iso ) );
    my $ring  = sub { [ $take->( "(d${order}2 x$extra)*", $_[0] * ( 16 + $extra ) ) ] };

    return $ring->(1)            if $kind == $POINT;
    return $ring->( $count->() ) if $kind == $LINE;
    my @rings;
    push @rings, $kind == $POLYGON ? $ring->( $count->() ) : take_rings($bytes) for 1 .. $count->();
    return @rings;
}

# The binary may be spelled in hexadecimal, as PostGIS prints it.
sub parse_wkb {
    my $bytes = $_[0] =~ /\A[[:xdigit:]]+\z/ ? pack 'H*', $_[0] : $_[0];
    return shape( take_rings( \$bytes ) );
}

# A point is inside when a ray from it, towards greater y, crosses an odd number of edges.
sub in_poly {
    my ( $x, $y, $shape ) = @_;
    my ( $left, $right, $bottom, $top ) = @{ $shape->{bounds} };
    return 0 if $x < $left || $x > $right || $y < $bottom || $y > $top;
    my $inside = 0;
    for my $ring ( @{ $shape->{rings} } ) {
        for my $edge ( 0 .. @{$ring} / 2 - 1 ) {
            my ( $x1, $y1, $x2, $y2 ) = @{$ring}[ 2 * $edge - 2 .. 2 * $edge + 1 ];
            next         if ( $x1 < $x ) == ( $x2 < $x );
            $inside ^= 1 if $y1 + ( $x - $x1 ) / ( $x2 - $x1 ) * ( $y2 - $y1 ) > $y;
        }
    }
    return $inside;
}

1;
