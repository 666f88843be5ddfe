package Weir::Lines;

# Columns of many lines, as readahead or a closure gives them. An argument may hold several lines.

use strict;

use Weir::Rows;

sub lines {
    return map { index( $_, "\n" ) < 0 ? $_ : split /\n/ } @_;
}

# a_, b_, …
sub make_column {
    my $index = Weir::Rows::column(@_);
    my $limit = $index + 2;
    return sub {
        return scalar( ( split /\t/, $_[0], $limit )[$index] ) if @_ == 1 && index( $_[0], "\n" ) < 0;
        my @cells = map { scalar( ( split /\t/, $_, $limit )[$index] ) }
          grep( index( $_, "\n" ) >= 0, @_ ) ? &lines : @_;
        return wantarray ? @cells : $cells[0];
    };
}

# a__, b__, …
sub make_columns_from {
    my $index = Weir::Rows::column(@_);
    return sub {
        map { my @fields = split /\t/; @fields[ $index .. $#fields ] } &lines;
    };
}

# ab_, ac_, …: keys and values in turn, ready for a hash.
sub make_pairs {
    my @indexes = map { Weir::Rows::column($_) } @_[ 0, 1 ];
    return sub {
        map { my @fields = split /\t/; @fields[@indexes] } &lines;
    };
}

# abS, acS, …: each key, in the order first seen, and the sum of its values. The SNN forms leave
# out the empty key.
sub make_sums {
    my ( $pairs, $needs_key ) = ( make_pairs(@_), $_[2] );
    return sub {
        my @pairs = &{$pairs};
        my ( @keys, %sums );
        while ( my ( $key, $value ) = splice @pairs, 0, 2 ) {
            next if $needs_key && !length $key;
            push @keys, $key if !exists $sums{$key};
            $sums{$key} += $value;
        }
        return map { $_ => $sums{$_} } @keys;
    };
}

1;
