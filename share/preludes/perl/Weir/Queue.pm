package Weir::Queue;

# pqueue->new: a hash whose values are priorities, with top and pull to get the least one's key.
# The hash is tied to a binary heap of its keys, which knows the place of each.

use strict;

sub pqueue::new {
    my ( $class, $precedes ) = @_;
    tie my %queue, __PACKAGE__, $precedes // sub { $_[0] < $_[1] };
    return bless \%queue, $class;
}

sub pqueue::size  { return scalar @{ tied( %{ $_[0] } )->{heap} } }
sub pqueue::top   { return tied( %{ $_[0] } )->{heap}[0] }
sub pqueue::clear { %{ $_[0] } = (); return $_[0] }

sub pqueue::insert {
    my ( $queue, $key, $priority ) = @_;
    $queue->{$key} = $priority;
    return $queue;
}

sub pqueue::pull {
    my ($queue) = @_;
    my $key = $queue->top;
    delete $queue->{$key} if defined $key;
    return $key;
}

sub precedes {
    my ( $self, @places ) = @_;
    return $self->{precedes}->( @{ $self->{priority} }{ @{ $self->{heap} }[@places] } );
}

sub swap {
    my ( $self, $from, $to ) = @_;
    my $heap = $self->{heap};
    @{$heap}[ $from, $to ] = @{$heap}[ $to, $from ];
    @{ $self->{place} }{ @{$heap}[ $from, $to ] } = ( $from, $to );
    return $to;
}

# Moves the key at $place up or down to where it belongs.
sub settle {
    my ( $self, $place ) = @_;
    my $size = @{ $self->{heap} };
    $place = $self->swap( $place, $place - 1 >> 1 )
      while $place && $self->precedes( $place, $place - 1 >> 1 );
    while ( ( my $child = 2 * $place + 1 ) < $size ) {
        $child++ if $child + 1 < $size && $self->precedes( $child + 1, $child );
        last if !$self->precedes( $child, $place );
        $place = $self->swap( $place, $child );
    }
    return;
}

sub TIEHASH {
    my ( $class, $precedes ) = @_;
    return bless { precedes => $precedes, heap => [], place => {}, priority => {} }, $class;
}

sub STORE {
    my ( $self, $key, $priority ) = @_;
    $self->{priority}{$key} = $priority;
    return $self->settle( $self->{place}{$key} //= push( @{ $self->{heap} }, $key ) - 1 );
}

sub DELETE {
    my ( $self, $key ) = @_;
    my $place = $self->{place}{$key} // return;
    my $last  = $self->swap( $place, $#{ $self->{heap} } );
    delete $self->{place}{ pop @{ $self->{heap} } };
    $self->settle($place) if $place < $last;
    return delete $self->{priority}{$key};
}

sub CLEAR    { @{ $_[0] }{qw(heap place priority)} = ( [], {}, {} ); return }
sub FETCH    { return $_[0]{priority}{ $_[1] } }
sub EXISTS   { return exists $_[0]{priority}{ $_[1] } }
sub FIRSTKEY { keys %{ $_[0]{priority} }; return &NEXTKEY }
sub NEXTKEY  { return scalar each %{ $_[0]{priority} } }

1;
