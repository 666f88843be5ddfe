package Weir::Sketches;

# MurmurHash3, Bloom filters and MinHash.

use strict;

use Digest::MD5 'md5';
use Weir::Lists;
use Weir::Math;

my $WORD = 0xffff_ffff;

sub rotated { return ( $_[0] << $_[1] | $_[0] >> 32 - $_[1] ) & $WORD }

sub scrambled {
    use integer;
    return rotated( $_[0] * 0xcc9e_2d51 & $WORD, 15 ) * 0x1b87_3593 & $WORD;
}

# The 32-bit form for x86.
sub murmurhash3($;$) {
    my ( $text, $hash ) = ( $_[0], $_[1] & $WORD );
    use integer;
    my @words = unpack 'V*', $text . "\0" x ( 4 - length($text) % 4 );
    my $tail  = pop @words;
    $hash = rotated( $hash ^ scrambled($_), 13 ) * 5 + 0xe654_6b64 & $WORD for @words;
    $hash ^= scrambled($tail) ^ length $text;
    $hash = ( $hash ^ $hash >> 16 ) * 0x85eb_ca6b & $WORD;
    $hash = ( $hash ^ $hash >> 13 ) * 0xc2b2_ae35 & $WORD;
    return $hash ^ $hash >> 16;
}

# A Bloom filter is a string, the same that zB writes: its numbers of bits and of hashes, as two
# little-endian 64-bit integers, then the bits.
my $HEADER_BYTES = 16;

sub bloom_new($$) {
    my ( $count, $error_rate ) = @_;
    my $bits   = Weir::Math::ceil( -$count * log($error_rate) / log(2)**2 );
    my $hashes = Weir::Math::quant( -Weir::Math::log2($error_rate) ) || 1;
    return pack( 'Q<2', $bits, $hashes ) . "\0" x ( $bits + 7 >> 3 );
}

sub bloom_from_hex($) { return pack 'H*', $_[0] }

sub bloom_places {
    my ( $bits, $hashes ) = unpack 'Q<2', $_[0];
    die "not a Bloom filter: make one with bloom_new or zB\n"
      if !$hashes || $bits > 8 * length $_[0];
    my @hashes = map { unpack 'Q<2', md5( $_[1] . 2 * $_ ) } 0 .. ( $hashes - 1 ) / 2;
    return map { 8 * $HEADER_BYTES + $_ % $bits } @hashes[ 0 .. $hashes - 1 ];
}

sub bloom_add($$) {
    vec( $_[0], $_, 1 ) = 1 for &bloom_places;
    return defined wantarray ? $_[0] : ();
}

sub bloom_contains($$) {
    vec( $_[0], $_, 1 ) or return 0 for &bloom_places;
    return 1;
}

# An estimate of how many values were added.
sub bloom_count($) {
    my ( $bits, $hashes, $set ) = unpack 'Q<2 %64b*', $_[0];
    return $set < $bits ? -$bits / $hashes * log( 1 - $set / $bits ) : 9**9**9;
}

sub same_size {
    die "the Bloom filters differ in size\n"
      if Weir::Lists::uniq( map { substr $_, 0, $HEADER_BYTES } @_ ) > 1;
    return @_;
}

sub bloom_union     { my ( $filter, @rest ) = &same_size; $filter |= $_ for @rest; return $filter }
sub bloom_intersect { my ( $filter, @rest ) = &same_size; $filter &= $_ for @rest; return $filter }

# A MinHash is a list of the least hashes seen, in order, with $WORD in the places still free.
sub minhash_new($) { return [ ($WORD) x $_[0] ] }

sub least {
    my ( $count, @hashes ) = @_;
    return ( ( sort { $a <=> $b } Weir::Lists::uniq(@hashes) ), ($WORD) x $count )
      [ 0 .. $count - 1 ];
}

sub minhash_add {
    my ( $sketch, @values ) = @_;
    my @new = grep { $_ < $sketch->[-1] } map { unpack 'N', md5($_) } @values;
    @{$sketch} = least( scalar @{$sketch}, @{$sketch}, @new ) if @new;
    return $sketch;
}

sub minhash_count($) {
    my @hashes = grep { $_ < $WORD } @{ $_[0] };
    return @hashes ? @hashes * $WORD / $hashes[-1] : 0;
}

sub minhash_union     { return [ least( scalar @{ $_[0] }, &Weir::Lists::union ) ] }
sub minhash_intersect { return [ least( scalar @{ $_[0] }, &Weir::Lists::intersect ) ] }

1;
