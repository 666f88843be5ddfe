package Weir::Hashes;

# Sorting, merging and showing hashes. The functions of two hashes change and return the first.

use strict;

sub kbv_asc {
    my %hash = @_;
    my @keys = sort { $hash{$a} <=> $hash{$b} || $a cmp $b } keys %hash;
    return @keys;
}

sub kbv_dsc {
    my %hash = @_;
    my @keys = sort { $hash{$b} <=> $hash{$a} || $a cmp $b } keys %hash;
    return @keys;
}

# $count keys drawn with replacement, each as likely as its value is large.
sub prando($%) {
    my ( $count, %weights ) = @_;
    my ( $total, @keys )    = ( 0, sort keys %weights );
    my @bounds = map { my $bound = $total += $weights{$_} } @keys;
    return map {
        my $draw = rand $total;
        $keys[ grep { $_ <= $draw } @bounds ];
    } 1 .. $count;
}

# Merges the hashes inside $from into those inside $into; $combine makes one of two other values.
sub fold {
    my ( $combine, $into, @others ) = @_;
    for my $from (@others) {
        for my $key ( keys %{$from} ) {
            my ( $old, $new ) = ( $into->{$key}, $from->{$key} );
            $into->{$key} =
              ref $new eq 'HASH' && ( !$old || ref $old eq 'HASH' )
              ? fold( $combine, $old || {}, $new )
              : $combine->( $old, $new );
        }
    }
    return $into;
}

# Lists are joined; of two other values the first true one stays.
sub merged {
    my ( $old, $new ) = @_;
    return ref $old eq 'ARRAY' && ref $new eq 'ARRAY' ? [ @{$old}, @{$new} ] : $old || $new;
}

sub added { return $_[0] + $_[1] }

# Each value, and each element of a list, is counted.
sub counted {
    my ( $counts, $new ) = @_;
    $counts->{$_}++ for ref $new eq 'ARRAY' ? @{$new} : $new;
    return $counts // {};
}

sub merge_two_hashes($$)      { return fold( \&merged,  @_ ) }
sub sum_two_hashes($$)        { return fold( \&added,   @_ ) }
sub accumulate_two_hashes($$) { return fold( \&counted, @_ ) }
sub merge_hashes              { return fold( \&merged,  {}, @_ ) }
sub sum_hashes                { return fold( \&added,   {}, @_ ) }
sub accumulate_hashes         { return fold( \&counted, {}, @_ ) }

sub outline {
    my ( $value, $indent ) = @_;
    return map {
        (
            "$indent$_\t=>" . ( ref $value->{$_} ? q{} : "\t$value->{$_}" ),
            nested( $value->{$_}, $indent )
        )
      }
      sort keys %{$value}
      if ref $value eq 'HASH';
    return "$indent\[", ( map { outline( $_, "$indent\t" ) } @{$value} ), "$indent]"
      if ref $value eq 'ARRAY';
    return "$indent$value";
}

sub nested {
    my ( $value, $indent ) = @_;
    return ref $value ? outline( $value, "$indent\t" ) : ();
}

# Prints nested hashes and lists as an outline.
sub dump_data {
    print "\n", map { "$_\n" } map { outline( $_, q{} ) } @_;
    return;
}

1;
