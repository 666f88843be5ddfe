package Weir::Study;

# What compiled code can do, read from its op tree. Only the ops and helpers listed here are
# understood. Any other makes the whole study void, and the code then takes the plain loop.
#
# A study is a hash:
#   calls         how many calls there are of each helper
#   uses_line     the code may read or write $_
#   uses_split    it may read or write @F, other than through a to l
#   keeps_state   one run may leave something for the next
#   prints        in how many places it prints
#   needs_call    it uses @_ or `return`, so it cannot be pasted into a loop
#   ends_in_row   its last statement is a call of r

use strict;

use B ();
use Weir::Helpers;

sub set {
    return map { $_ => 1 } split q{ }, shift;
}

# These ops touch nothing but their operands.
my %PURE = set q{
    null stub const pushmark list scalar nextstate lineseq scope enter leave leavesub die
    and or xor dor not cond_expr cmpchain_and cmpchain_dup enterloop iter unstack leaveloop
    sassign aassign andassign orassign dorassign preinc predec postinc postdec undef defined
    add subtract multiply divide modulo pow negate int abs sqrt sin cos atan2 exp log hex oct rand
    left_shift right_shift bit_and bit_or bit_xor complement
    lt gt le ge eq ne ncmp slt sgt sle sge seq sne scmp
    concat stringify repeat length substr index rindex sprintf ord chr uc lc ucfirst lcfirst
    quotemeta chop schop chomp schomp join pack unpack vec gmtime localtime
    regcomp regcmaybe regcreset substcont padrange aelemfast_lex aelem aslice lslice av2arylen
    helem hslice exists delete keys values push unshift splice anonlist anonhash refgen srefgen ref
    grepstart grepwhile mapstart mapwhile};

# The helpers of these packages touch nothing but their arguments.
my %PURE_PACKAGES = set q{
    Weir::Lists Weir::Math Weir::Hashes Weir::Strings Weir::Lines Weir::Json Weir::Time
    Weir::Geohash Weir::Polygons Weir::Sketches Digest::MD5 Math::Trig};
my %PRINTERS = set 'r cols dump_data';

# What kind of variable a glob stands for under each op.
my %SIGILS = ( rv2sv => q{$}, enteriter => q{$}, rv2av => q{@}, rv2hv => q{%} );

# The same for a multideref op that subscripts a variable, and follows no reference.
my %SUBSCRIPTED = (
    B::MDEREF_AV_gvav_aelem()  => q{@},
    B::MDEREF_HV_gvhv_helem()  => q{%},
    B::MDEREF_AV_padav_aelem() => q{},
    B::MDEREF_HV_padhv_helem() => q{},
);

# The study so far; and of the sub that is being walked, its CV and the slots of its `my` variables.
our ( $study, $sub );

sub refuse { die "not understood\n" }
sub note   { return ++$study->{ $_[0] } }

sub kids {
    my ($op) = @_;
    return if !( $op->flags & B::OPf_KIDS );
    my @kids;
    for ( my $kid = $op->first ; ${$kid} ; $kid = $kid->sibling ) { push @kids, $kid }
    return @kids;
}

sub in_pad { return $sub->{cv}->PADLIST->ARRAYelt(1)->ARRAYelt(@_) }

# A Perl with threads keeps an op's glob or constant in the pad.
sub value_of {
    my ($op) = @_;
    return
        $op->isa('B::PADOP') ? in_pad( $op->padix )
      : ${ $op->sv }         ? $op->sv
      :                        in_pad( $op->targ );
}

sub is_list { return ( $_[0]->flags & B::OPf_WANT ) == B::OPf_WANT_LIST }

sub global {
    my ( $sigil, $glob, $parent ) = @_;
    my ( $package, $name ) = ( $glob->STASH->NAME, $sigil . $glob->NAME );
    return note( $name eq '@F' ? 'uses_split' : 'keeps_state' ) if $package eq 'ni::pl';
    return                                                      if $package eq 'Weir::Batches';
    refuse()                                                    if $package ne 'main';
    return note('uses_line')                                    if $name eq '$_';
    return $sub->{needs_call} = 1                               if $name eq '@_';
    return                                                      if $name =~ /\A\$(?:[1-9&`'])\z/;
    return $name =~ /\A\$[";]\z/ && $parent eq 'join' || refuse();
}

# A glob holds the sub, except where Perl has stored only a reference to it.
sub call {
    my ($callee) = @_;
    my $cv = $callee->isa('B::GV') ? $callee->CV : $callee->RV;
    return $study->{walked}{ ${$cv} }++ || walk_sub($cv) if !Weir::Helpers::is_helper( ${$cv} );
    my ( $package, $name ) = ( $cv->GV->STASH->NAME, $callee->NAME );
    return if $package eq 'main';    # a closure
    $study->{calls}{$name}++;
    return note('prints')     if $PRINTERS{$name};
    return                    if $PURE_PACKAGES{$package};
    refuse()                  if $package ne 'Weir::Rows';
    return note('uses_split') if $name =~ /\AF/;
    return;
}

# The op that names what a call calls. It must be a glob, so that no value can choose the sub.
sub callee {
    my ($op) = @_;
    do { $op = ( kids($op) )[-1] // refuse() } while $op->name eq 'null';
    return $op->name eq 'gv' ? $op : refuse();
}

# A `my` that a run may skip leaves the last run's value in place, so it does not count.
sub declare {
    my ( $op, $may_skip, $slot ) = @_;
    $sub->{declared}{ $slot // $op->targ } = 1 if $op->private & B::OPpLVAL_INTRO && !$may_skip;
    return;
}

sub lexical {
    my ( $op, undef, $may_skip ) = @_;
    refuse() if $op->private & B::OPpPAD_STATE;
    return declare( $op, $may_skip );
}

# Any other operand could be a symbolic reference. Perl folds a list such as 1..3 into an array.
sub variable {
    my $operand = $_[0]->first;
    my $name    = $operand->name;
    return $name eq 'gv' || $name eq 'const' && value_of($operand)->isa('B::AV') || refuse();
}

sub pattern {
    my ($op) = @_;
    refuse() if ${ $op->code_list } || $op->pmflags & ( B::PMf_ONCE | B::PMf_KEEP );
    return;
}

sub target { return $_[0]->flags & B::OPf_STACKED || note('uses_line') }

# The checks of the other ops that are understood. Each is given the op, the name of its parent,
# and whether a run of its block may skip it.
my %CHECKS = (
    'padsv padav padhv padsv_store' => \&lexical,
    'multiconcat enteriter'         => sub { declare( @_[ 0, 2 ] ) },
    'rv2sv rv2av rv2hv'             => \&variable,
    'gvsv'                          => sub { global( q{$}, value_of( $_[0] ), $_[1] ) },
    'aelemfast'                     => sub { global( q{@}, value_of( $_[0] ) ) },
    'entersub'                      => sub { $_[0]->flags & B::OPf_STACKED ? &callee : refuse() },
    'anoncode'                      => sub { walk_sub( in_pad( $_[0]->targ ) ) },
    'return'                        => sub { $sub->{needs_call} = 1 },
    'shift pop'                     => sub { $sub->{needs_call} ||= !&kids },
    'print prtf'                    => sub { note('prints') },
    'reverse'                       => sub { &is_list or note('uses_line') },
    'trans transr'                  => \&target,
    'qr'                            => \&pattern,

    # Outside a list, .. is a flip-flop.
    'range flip flop' => sub { &is_list or refuse() },

    'gv' => sub {
        my ( $op, $parent ) = @_;
        return call( value_of($op) ) if $parent eq 'entersub';
        return global( $SIGILS{$parent} // refuse(), value_of($op) );
    },
    'multideref' => sub {
        my ( $action, @items ) = $_[0]->aux_list( $sub->{cv} );
        my $sigil = $SUBSCRIPTED{ $action & B::MDEREF_ACTION_MASK } // refuse();
        refuse() if !( $action & B::MDEREF_FLAG_last );
        global( $sigil, shift @items ) if $sigil;
        global( q{$}, $_ ) for grep { ref eq 'B::GV' } @items;
    },

    # A sort may have a block, but not the name of a sub.
    'sort' =>
      sub { refuse() if ( $_[0]->flags & ( B::OPf_STACKED | B::OPf_SPECIAL ) ) == B::OPf_STACKED },

    # A match with /g may leave its position in a constant.
    'match' => sub {
        my $flags = $_[0]->pmflags;
        note('keeps_state') if $flags & B::PMf_GLOBAL && ( $flags & B::PMf_CONTINUE || !&is_list );
        &pattern;
        &target;
    },
    'subst' => sub {
        &pattern;
        &target;
        walk( $_[0]->pmreplroot, 'subst', 1 ) if ${ $_[0]->pmreplroot };
    },

    # Perl merges `@array = split` into one op.
    'split' => sub {
        my ( $op, undef, $may_skip ) = @_;
        pattern($op);
        return if !( $op->private & B::OPpSPLIT_ASSIGN ) || $op->flags & B::OPf_STACKED;
        return $op->private & B::OPpSPLIT_LEX
          ? declare( $op, $may_skip, $op->pmreplroot )
          : refuse();
    },
);
my %CHECK;
for my $names ( keys %CHECKS ) { $CHECK{$_} = $CHECKS{$names} for split q{ }, $names }

sub walk {
    my ( $op, $parent, $may_skip ) = @_;
    my $name = $op->name =~ s/\Ai_//r;
    ( $CHECK{$name} // refuse() )->( $op, $parent, $may_skip ) if !$PURE{$name};
    $may_skip ||= $op->isa('B::LOGOP');
    for my $kid ( kids($op) ) {
        $may_skip = 0 if $kid->name eq 'nextstate';
        walk( $kid, $name eq 'null' ? $parent : $name, $may_skip );
    }
    return;
}

# Each variable must be new in each run. Only an anonymous sub may use those of the code around it.
sub walk_sub {
    my ($cv) = @_;
    local $sub = { cv => $cv };
    walk( $cv->ROOT );
    my @names = $cv->PADLIST->ARRAYelt(0)->ARRAY;
    for my $slot ( grep { length( $names[$_]->PV ) > 1 } 1 .. $#names ) {
        my $is_captured = $names[$slot]->FLAGS & B::SVf_FAKE;
        refuse() if !( $is_captured ? $cv->CvFLAGS & B::CVf_ANON : $sub->{declared}{$slot} );
    }
    return $sub;
}

sub ends_in_row {
    my ($op) = @_;
    my ( $name, @kids ) = ( $op->name, kids($op) );
    return value_of( callee($op) )->object_2svref == \*ni::pl::r if $name eq 'entersub';
    my $is_block = $name =~ /\A(?:leavesub|lineseq|leave|scope)\z/ || $name eq 'null' && @kids == 1;
    return $is_block && ends_in_row( $kids[-1] );
}

# The study of the code of a row, with a sub that runs once before it, if there is one, and the END
# blocks; or nothing. After the last row, only the plain loop still has its fields.
sub of {
    my ( $code, $setup ) = @_;
    local $study = {};
    return eval {
        my @ends = B::end_av()->isa('B::AV') ? B::end_av()->ARRAY : ();
        walk_sub($_) for @ends;
        refuse()                             if $study->{uses_line} || $study->{uses_split};
        refuse()                             if grep { $study->{calls}{$_} } 'a' .. 'l';
        walk_sub( B::svref_2object($setup) ) if $setup;
        note('keeps_state')                  if $setup || @ends;
        local $sub = walk_sub( B::svref_2object($code) );
        $study->{needs_call}  = $sub->{needs_call};
        $study->{ends_in_row} = ends_in_row( $sub->{cv}->ROOT );
        $study;
    };
}

# Whether calling a sub would do nothing, as when its text only defines other subs.
sub is_empty {
    my @ops = B::svref_2object(shift)->ROOT;
    while ( my $op = pop @ops ) {
        return 0 if $op->name !~ /\A(?:leavesub|lineseq|nextstate|null|stub|const)\z/;
        push @ops, kids($op);
    }
    return 1;
}

1;
