package Weir::Helpers;

# Which module holds each helper. Only the helpers that the code spells out are loaded, so that
# Perl starts quickly; one that is named at run time is loaded by AUTOLOAD.

use strict;

# NAME=OTHER makes NAME a second name for OTHER.
my %HELPERS = (
    'Weir::Rows'      => 'r cols dor F_ FM FR FT',
    'Weir::Readahead' => 'rl pl r1 rw ru re sr se',
    'Weir::Reducers'  => 'rc rfn rsum rmean rmin rmax rarr',
    'Weir::Lists'     => q{
        first final rando max min maxstr minstr any all uniq freqs most_common union intersect
        reduce reductions deltas totals take drop take_last drop_last take_while drop_while
        take_every take_even take_odd evens=take_even odds=take_odd argmax argmin indmax indmin
        powerset zip cart clip within aget_interp},
    'Weir::Math' => q{
        sum prod mean median gmean hmean var std entropy hsum asum ceil floor quant log2 log10
        interp linspace arange aspace logspace dot cross proj orth l1norm l2norm vec_sum vec_diff
        distance_to_line degrees radians rdeg=degrees drad=radians to_radians=radians prec rpol
        haversine gaussian_pdf randint pi tau tau2=pi tau4 LOG2 LOG2R LOG10 LOG10R},
    'Weir::Hashes' => q{
        kbv_asc kbv_dsc prando dump_data merge_hashes sum_hashes accumulate_hashes
        merge_two_hashes sum_two_hashes accumulate_two_hashes},
    'Weir::Strings' =>
      'startswith endswith alph squo dquo squote dquote url_encode url_decode pu up',
    'Weir::Files' => 'rf rfl rfc ri wf af el dirbase dirname basename mkdir_p',
    'Weir::Json'  => q{
        json_encode json_decode je=json_encode jd=json_decode json_escape json_unescape
        string_merge_hashes get_scalar get_array get_flat_hash get_hash=get_flat_hash
        delete_scalar delete_array delete_flat_hash delete_hash=delete_flat_hash},
    'Weir::Time' => q{
        tep tpe tef tpi i2e e2i usfe dow hod how ym ymd ttw ttd tth tt15 ttm tsec ghl gh6l
        time_epoch_pieces=tep time_pieces_epoch=tpe time_epoch_formatted=tef
        time_parts_iso_8601=tpi iso_8601_epoch=i2e epoch_iso_8601=e2i mdy_epoch=usfe
        day_of_week=dow hour_of_day=hod hour_of_week=how year_month=ym year_month_day=ymd
        truncate_to_week=ttw truncate_to_day=ttd truncate_to_hour=tth truncate_to_minute=ttm
        truncate_to_quarter_hour=tt15 timezone_seconds=tsec gh_localtime=ghl gh60_localtime=gh6l},
    'Weir::Geohash' => q{
        ghe ghd g3b gb3 ghb lat_lon_dist gh_dist gh_dist_a llg=ghe gll=ghd geohash_encode=ghe
        geohash_decode=ghd geohash_box=ghb geohash_base32_to_binary=g3b
        geohash_binary_to_base32=gb3 gh_dist_exact=gh_dist gh_dist_approx=gh_dist_a},
    'Weir::Polygons' => 'parse_wkt parse_wkb in_poly',
    'Weir::Binary'   => 'wp ws bsf bsflookup bi pb rb rp available rppm',
    'Weir::Sketches' => q{
        murmurhash3 bloom_new bloom_add bloom_contains bloom_count bloom_union bloom_intersect
        bloom_from_hex minhash_new minhash_add minhash_count minhash_union minhash_intersect},
    'Weir::Hdfs' => q{
        hdfs_ls hdfs_du_h hdfs_get hdfs_put hdfs_mv hdfs_mkdir_p hdfs_rm_r restrict_hdfs_path
        hdls=hdfs_ls hddu=hdfs_du_h hdgt=hdfs_get hdpt=hdfs_put hdmv=hdfs_mv hdmp=hdfs_mkdir_p
        hdrm=hdfs_rm_r},
    'Digest::MD5' => 'md5 md5_hex md5_base64',
    'Time::HiRes' => 'time',
    'Math::Trig'  => q{
        tan csc cosec cot cotan asin acos atan acsc acosec asec acot acotan sinh cosh tanh csch
        cosech sech coth cotanh asinh acosh atanh acsch acosech asech acoth acotanh asin_real
        acos_real deg2rad deg2grad rad2deg rad2grad grad2deg grad2rad},
);

# Helpers that differ only in a letter or two are made on demand from the parts of their name.
my @FAMILIES = (
    [ qr/\A([a-l])\z/,                 'Weir::Rows',      'make_field' ],
    [ qr/\AFR([A-Z])\z/,               'Weir::Rows',      'make_fields_from' ],
    [ qr/\Are([A-Za-eg-l])\z/,         'Weir::Readahead', 'make_read_group' ],
    [ qr/\Ase([A-Za-q])\z/,            'Weir::Readahead', 'make_reduce_group' ],
    [ qr/\Arc([a-q])\z/,               'Weir::Reducers',  'make_compound' ],
    [ qr/\A([a-l])_\z/,                'Weir::Lines',     'make_column' ],
    [ qr/\A([a-l])__\z/,               'Weir::Lines',     'make_columns_from' ],
    [ qr/\A([a-l])([a-l])_\z/,         'Weir::Lines',     'make_pairs' ],
    [ qr/\A([a-l])([a-l])S(NN)?\z/,    'Weir::Lines',     'make_sums' ],
    [ qr/\Ajj(([cCdfhpqQuntw])\2?)\z/, 'Weir::Strings',   'make_join' ],
    [ qr/\Ass(([cCdfhpqQuntw])\2?)\z/, 'Weir::Strings',   'make_split' ],
    [ qr/\AE(1?[0-9]|20)\z/,           'Weir::Math',      'make_power_of_ten' ],
);

sub load {
    my ($module) = @_;
    require( $module =~ s{::}{/}gr . '.pm' );
    return $module;
}

# The helper of this name, or nothing.
sub find {
    my ($name) = @_;
    for my $module ( keys %HELPERS ) {
        next if index( $HELPERS{$module}, $name ) < 0;
        return load($module)->can( $1 // $name )
          if $HELPERS{$module} =~ /(?<!\S)\Q$name\E(?:=(\w+))?(?!\S)/;
    }
    for (@FAMILIES) {
        my ( $pattern, $module, $maker ) = @{$_};
        my @parts = $name =~ $pattern or next;
        return load($module)->can($maker)->(@parts);
    }
    return;
}

sub is_taken {
    my ($name) = @_;
    return find($name) || eval { my $prototype = prototype "CORE::$name"; 1 };
}

# Each sub that was defined for the user, by its address.
my %defined;

sub is_helper { return exists $defined{ $_[0] } }

sub define {
    my ( $name, $sub ) = @_;
    $defined{ 0 + $sub } = $sub;
    no strict 'refs';    ## no critic (ProhibitNoStrict)
    *{"ni::pl::$name"} = $sub;
    return;
}

# Defines every helper that the texts may call, unless a closure has its name.
sub provide {
    my %words = map { $_ => 1 } map { /(?<![\$\@\w])([A-Za-z]\w*)/g } @_;
    load('Weir::Queue') if $words{pqueue};
    for my $name ( grep { !ni::pl->can($_) } keys %words ) {
        my $helper = find($name) or next;
        define( $name, $helper );
    }
    return;
}

sub ni::pl::AUTOLOAD {
    my $name = ( our $AUTOLOAD // $ni::pl::AUTOLOAD ) =~ s/.*:://r;
    my ( undef, $file, $line ) = caller;
    my $helper = find($name) or die "Undefined subroutine $name called at $file line $line.\n";
    define( $name, $helper );
    goto &{$helper};
}

1;
