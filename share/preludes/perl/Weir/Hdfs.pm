package Weir::Hdfs;

# Files on HDFS, through `hadoop fs`. Paths reach it as arguments, never as options or through a shell.

use strict;

sub hadoop_fs {
    my ( $options, @paths ) = @_;
    my @words = ( split( q{ }, $options ), map { s{\Ahdfst?://(?=/)}{}r =~ s{\A-}{./-}r } @paths );
    open my $output, '-|', 'hadoop', 'fs', @words or die "cannot run hadoop: $!\n";
    chomp( my @lines = <$output> );
    close $output or die "hadoop fs @words failed\n";
    return @lines;
}

sub hdfs_ls($)      { return hadoop_fs( '-ls', @_ ) }
sub hdfs_du_h($)    { return hadoop_fs( '-du -h', @_ ) }
sub hdfs_get($$)    { return hadoop_fs( '-get', @_ ) }
sub hdfs_put($$)    { return hadoop_fs( '-put', @_ ) }
sub hdfs_mv         { return hadoop_fs( '-mv', @_ ) }
sub hdfs_mkdir_p($) { return hadoop_fs( '-mkdir -p', @_ ) }
sub hdfs_rm_r($)    { return hadoop_fs( '-rm -r', @_ ) }

# A glob for one in $factor of a job's part files, $factor being a power of ten.
sub restrict_hdfs_path($$) {
    my ( $path, $factor ) = @_;
    return $path =~
      s{/(?:part-[^/]*)?\z}{}r . '/part-' . '0' x ( length( int $factor ) - 1 ) . q{*};
}

1;
